//! Links the command at a fixed address on Linux, as Go's programs and Debian's Python are linked.
//!
//! Its tables hold over 100,000 pointers. Relocating them at each start would take longer than summarizing an article,
//! and the relocations would take 3 MB. The stack, the heap and the shared libraries are still placed at random.

fn main() {
    let is = |key, value| std::env::var(key).is_ok_and(|own| own == value);
    let is_static =
        std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
