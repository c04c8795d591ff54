//! Links the command at a fixed address on Linux, as Go's programs and Debian's Python are linked.
//!
//! Its tables hold over 100,000 pointers. Relocating them at each start would take longer than summarizing an article,
//! and the relocations would take 3 MB. The stack, the heap and the shared libraries are still placed at random.

fn main() {
    let has = |key, part| std::env::var(key).is_ok_and(|value| value.contains(part));
    let is_chosen =
        has("CARGO_CFG_TARGET_FEATURE", "crt-static") || has("CARGO_ENCODED_RUSTFLAGS", "relocation-model");
    if has("CARGO_CFG_TARGET_OS", "linux") && has("CARGO_CFG_TARGET_ENV", "gnu") && !is_chosen {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
