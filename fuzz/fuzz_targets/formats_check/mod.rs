//! What must hold of any document that is read, whatever its bytes.

use gistr_formats::{Format, ReadOptions, read_bytes};
use gistr_text::Layout;

/// Reads `bytes` as `format`. An error is fine; a panic aborts the fuzzer before it can be caught.
pub fn check(bytes: Vec<u8>, format: Format) {
    let options = ReadOptions { format: Some(format), max_bytes: 8 << 20, ..ReadOptions::default() };
    let Ok(reading) = read_bytes(bytes, None, &options) else { return };
    let text = &reading.text;
    let Layout::Regions(regions) = &reading.layout else {
        assert!(matches!(format, Format::Ipynb | Format::Xlsx), "{format} gave no regions");
        let nodes = reading.structure.iter().flat_map(|structure| &structure.nodes);
        return nodes.for_each(|node| assert!(text.get(node.span.range()).is_some()));
    };
    let mut end = 0;
    for region in regions {
        let between =
            text.get(end..region.range.start).expect("regions are in order and on character boundaries");
        assert!(between.bytes().all(|byte| byte == b'\n'), "text lies outside every region");
        let words =
            text.get(region.range.clone()).expect("a region is in bounds and on character boundaries");
        assert!(!words.trim().is_empty(), "a region is blank");
        end = region.range.end;
    }
    assert_eq!(&text[end..], if regions.is_empty() { "" } else { "\n" });
    assert!(reading.anchors.is_sorted_by_key(|anchor| anchor.offset));
    for anchor in &reading.anchors {
        assert!(anchor.offset < text.len() && text.is_char_boundary(anchor.offset));
    }
}
