//! The README's examples print what it says that they print.

use crate::support::*;

#[test]
fn each_example_prints_what_is_shown_under_it() {
    let readme = include_str!("../../../../README.md");
    let examples = readme
        .split("```console\n")
        .skip(1)
        .flat_map(|block| block.split("```").next().unwrap().split("$ ").skip(1));
    let mut count = 0;
    for example in examples {
        let (line, expected) = example.split_once('\n').unwrap();
        let arguments = line.rsplit("&& ").next().unwrap().strip_prefix("gistr ").unwrap();
        let quoted = arguments
            .split('"')
            .enumerate()
            .map(|(at, part)| if at % 2 == 1 { part.replace(' ', "·") } else { part.to_owned() });
        let printed =
            finish(Scratch::new().command(&quoted.collect::<String>()).current_dir(repository()), b"").ok();
        assert_eq!(printed.trim_end(), expected.trim_end(), "{line}");
        count += 1;
    }
    assert!(count >= 3);
}
