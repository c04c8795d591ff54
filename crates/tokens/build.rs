//! Builds a hash table for each vocabulary. The tables are embedded in the binary and used without parsing.

#[path = "src/hash_table.rs"]
mod hash_table;

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = env::var("OUT_DIR")?;
    for (name, vocab_size) in [("o200k_base", 199_998), ("cl100k_base", 100_256)] {
        let encoding = tiktoken::get_encoding(name).ok_or("the vocabulary is missing")?;
        let (mut pool, mut table) = (Vec::new(), vec![0u32; hash_table::NUM_SLOTS]);
        for rank in 0..vocab_size {
            let token = encoding.decode(&[rank]);
            assert!(
                (1..256).contains(&token.len()) && pool.len() < 1 << 24,
                "{name} has no room for token {rank}"
            );
            let free = hash_table::probe_sequence(&token)
                .find(|&slot| table[slot] == 0)
                .ok_or("the table is full")?;
            table[free] = (pool.len() << 8 | token.len()) as u32;
            pool.extend(token);
        }
        fs::write(Path::new(&out).join(format!("{name}.pool")), pool)?;
        fs::write(
            Path::new(&out).join(format!("{name}.table")),
            table.iter().flat_map(|slot| slot.to_le_bytes()).collect::<Vec<_>>(),
        )?;
    }
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=src/hash_table.rs");
    Ok(())
}
