//! Builds a hash table for each vocabulary, and a table of character classes. They are embedded in the binary and used
//! without parsing.

#[path = "src/class.rs"]
mod class;
#[path = "src/hash_table.rs"]
mod hash_table;

use std::path::Path;
use std::{env, fs};

use regex_syntax::hir::{Class, HirKind};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = env::var("OUT_DIR")?;
    for (name, vocab_size) in [("o200k_base", 199_998), ("cl100k_base", 100_256)] {
        let encoding = tiktoken::get_encoding(name).ok_or("the vocabulary is missing")?;
        let (mut pool, mut table) = (Vec::new(), vec![0u32; vocab_size as usize * 3 / 2]);
        for rank in 0..vocab_size {
            let token = encoding.decode(&[rank]);
            assert!(
                (1..255).contains(&token.len()) && pool.len() < 1 << (32 - hash_table::OFFSET_SHIFT),
                "{name} has no room for token {rank}"
            );
            let (low_bits, mut slots) = hash_table::probe(&token, table.len());
            let free = slots.find(|&slot| table[slot] == 0).ok_or("the table is full")?;
            table[free] = (pool.len() as u32) << hash_table::OFFSET_SHIFT | low_bits;
            pool.extend(token);
        }
        fs::write(Path::new(&out).join(format!("{name}.pool")), pool)?;
        fs::write(
            Path::new(&out).join(format!("{name}.table")),
            table.iter().flat_map(|slot| slot.to_le_bytes()).collect::<Vec<_>>(),
        )?;
    }
    fs::write(Path::new(&out).join("classes"), classes()?)?;
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=src/class.rs");
    println!("cargo::rerun-if-changed=src/hash_table.rs");
    Ok(())
}

fn classes() -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut classes = vec![class::OTHER; class::INDEX_BYTES * class::BLOCK];
    for (pattern, bit) in [
        (r"[\p{Lu}\p{Lt}]", class::UPPER),
        (r"\p{Ll}", class::LOWER),
        (r"[\p{Lm}\p{Lo}]", class::CASELESS),
        (r"\p{M}", class::MARK),
        (r"\p{N}", class::NUMBER),
        (r"\s", class::SPACE),
        (r"[\r\n]", class::NEWLINE),
    ] {
        let HirKind::Class(Class::Unicode(set)) = regex_syntax::parse(pattern)?.into_kind() else {
            return Err("a pattern is not a class".into());
        };
        set.iter().for_each(|range| classes[range.start() as usize..=range.end() as usize].fill(bit));
    }
    let (mut table, mut blocks) = (Vec::new(), Vec::new());
    for block in classes.chunks(class::BLOCK) {
        let index = blocks.iter().position(|known| *known == block).unwrap_or(blocks.len());
        blocks.extend((index == blocks.len()).then_some(block));
        table.push(u8::try_from(index)?);
    }
    Ok([table, blocks.concat()].concat())
}
