//! Draws line charts as SVG.

use plotters::prelude::*;

const COLOURS: [RGBColor; 5] = [
    RGBColor(31, 95, 176),
    RGBColor(217, 95, 2),
    RGBColor(27, 140, 100),
    RGBColor(110, 110, 110),
    RGBColor(150, 60, 160),
];

/// A line's name, and its points.
pub type Series<'a> = (&'a str, Vec<(usize, f64)>);

/// Draws a line chart whose x axis starts at 0. A series with few points gets a marker on each.
pub fn plot(
    x_label: &str,
    y_label: &str,
    lines: &[Series<'_>],
) -> Result<String, Box<dyn std::error::Error>> {
    let points = lines.iter().flat_map(|(_, points)| points);
    let (values, end) =
        (points.clone().map(|(_, value)| *value), points.map(|(at, _)| *at).max().unwrap_or(1));
    let (low, high) = (values.clone().reduce(f64::min).unwrap_or(0.0), values.fold(0.0, f64::max));
    let (margin, mut svg) = (0.05 * (high - low).max(0.01 * high + 1e-3), String::new());
    {
        let page = SVGBackend::with_string(&mut svg, (720, 420)).into_drawing_area();
        page.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&page);
        chart.margin(20).x_label_area_size(45).y_label_area_size(70);
        // With room for the legend.
        let top = high + margin * (1.0 + 2.5 * lines.len() as f64);
        let (mut chart, font) = (chart.build_cartesian_2d(0..end, low - margin..top)?, ("sans-serif", 16));
        chart
            .configure_mesh()
            .max_light_lines(1)
            .light_line_style(TRANSPARENT)
            .label_style(font)
            .x_desc(x_label)
            .y_desc(y_label)
            .draw()?;
        for ((name, points), colour) in
            lines.iter().filter(|(_, points)| !points.is_empty()).zip(COLOURS.iter().cycle())
        {
            let style = colour.stroke_width(2).filled();
            let line =
                LineSeries::new(points.clone(), style).point_size(if points.len() < 10 { 4 } else { 0 });
            chart
                .draw_series(line)?
                .label(*name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::UpperRight).label_font(font).background_style(WHITE).draw()?;
        page.present()?;
    }
    Ok(svg)
}
