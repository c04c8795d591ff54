//! The word lists in `data/`: a key and its words on each line, `#` starting a comment line.

/// Each line's key and words.
pub fn entries(
    list: &'static str,
) -> impl Iterator<Item = (&'static str, impl Iterator<Item = &'static str>)> {
    list.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let mut words = line.split_whitespace();
        Some((words.next()?, words))
    })
}

/// The words of every line whose key is `key`.
pub fn words(list: &'static str, key: &str) -> impl Iterator<Item = &'static str> {
    let lines = list.lines().filter_map(move |line| line.strip_prefix(key));
    lines.filter(|rest| rest.starts_with(char::is_whitespace)).flat_map(str::split_whitespace)
}
