use gistr_formats::Format;
use serde_json::json;

use crate::support::read;

#[test]
fn a_notebook_is_its_prose_its_code_and_what_that_printed() {
    let outputs = json!([
        { "output_type": "stream", "text": ["0.97\n"] },
        { "output_type": "display_data", "data": { "image/png": "AAAA", "text/plain": "<Figure>" } },
        { "output_type": "error", "ename": "KeyError", "evalue": "'tide'" },
    ]);
    let cells = json!([
        { "cell_type": "markdown", "source": ["# Tides\n", "We fit a model."] },
        { "cell_type": "code", "source": "fit('```')", "outputs": outputs },
    ]);
    let document = read(json!({ "cells": cells, "nbformat": 4 }).to_string());
    let expected = "# Tides\nWe fit a model.\n\n````\nfit('```')\n````\n\n```\n0.97\n```\n\n```\nKeyError: 'tide'\n```\n";
    assert_eq!((document.format, &*document.text), (Format::Ipynb, expected));
    assert_eq!(read(json!({ "cells": 3, "about": "nbformat" }).to_string()).format, Format::Json);
}
