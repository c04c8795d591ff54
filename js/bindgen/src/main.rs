//! `gistr-bindgen INPUT.wasm FOLDER` writes `gistr_bg.wasm`, `gistr.js` and their types into the folder.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, input, folder] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give the .wasm file and a folder".into());
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(input).out_name("gistr").web(true)?.typescript(true).omit_default_module_path(true);
    // This adds the function that replaces an instance after a trap.
    Ok(bindgen.reset_state_function(true).remove_name_section(true).generate(folder)?)
}
