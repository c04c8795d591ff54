//! Turns what a program wrote into what a terminal showed.

/// The colour that a line had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Colour {
    /// None.
    #[default]
    Plain,
    /// Any but red.
    Other,
    /// Red, at least in part.
    Red,
}

/// Removes escape codes, and what a carriage return has overwritten. Lines keep their numbers. Also returns each line's
/// colour, or nothing if there was nothing to remove.
pub fn as_displayed(text: String) -> (String, Vec<Colour>) {
    let is_hidden = |at: usize| text.as_bytes()[at] == 0x1B || text.as_bytes().get(at + 1) != Some(&b'\n');
    if !memchr::memchr2_iter(0x1B, b'\r', text.as_bytes()).any(is_hidden) {
        return (text, Vec::new());
    }
    // A file with no line feeds ends its lines with carriage returns.
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    let (mut shown, mut colours) = (String::with_capacity(text.len()), Vec::new());
    let (mut latest, mut part) = (String::new(), String::new());
    for line in text.split_inclusive(ending) {
        let mut colour = Colour::Plain;
        latest.clear();
        for written in line.trim_end_matches(ending).rsplit('\r') {
            colour = strip_codes(written, &mut part);
            if !part.trim_start().is_empty() {
                std::mem::swap(&mut latest, &mut part);
                break;
            }
        }
        shown.push_str(&latest);
        shown.extend(line.ends_with(ending).then_some('\n'));
        colours.push(colour);
    }
    (shown, colours)
}

fn strip_codes(written: &str, out: &mut String) -> Colour {
    let (mut parts, mut colour) = (written.split('\x1b'), Colour::Plain);
    out.clear();
    out.extend(parts.next());
    for part in parts {
        let rest = if let Some(control) = part.strip_prefix('[') {
            let length = control.find(|c: char| !(' '..='?').contains(&c)).unwrap_or(control.len());
            let codes = control[..length].split(';').filter(|_| control[length..].starts_with('m'));
            colour = codes.map(colour_of).fold(colour, Colour::max);
            &control[control.ceil_char_boundary(length + 1)..]
        } else if part.starts_with(']') {
            // A title or a link, which ends at a bell or at the next escape.
            part.split_once('\x07').map_or("", |(_, rest)| rest)
        } else {
            &part[part.ceil_char_boundary(if part.starts_with(['(', ')']) { 2 } else { 1 })..]
        };
        out.push_str(rest);
    }
    colour
}

fn colour_of(code: &str) -> Colour {
    match code.parse::<u8>() {
        Ok(31 | 41 | 91 | 101) => Colour::Red,
        Ok(32..=38 | 92..=97) => Colour::Other,
        _ => Colour::Plain,
    }
}
