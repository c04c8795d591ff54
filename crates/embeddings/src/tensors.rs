//! The tensors of the built-in model's file.

use gistr_sync::LazyLock;

use safetensors::SafeTensors;

const BROKEN: &str = "the built-in weights are read by every test of this crate";

static FILE: LazyLock<SafeTensors<'static>> =
    LazyLock::new(|| SafeTensors::deserialize(include_bytes!("../model/encoder.safetensors")).expect(BROKEN));

pub(crate) fn has(name: &str) -> bool {
    FILE.tensor(name).is_ok()
}

pub(crate) fn bytes(name: &str) -> &'static [u8] {
    FILE.tensor(name).expect(BROKEN).data()
}

pub(crate) fn floats(name: &str) -> Vec<f32> {
    bytes(name).as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}
