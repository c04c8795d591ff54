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

#[test]
fn outputs_read_as_jupyter_shows_them_and_a_result_in_words_is_prose() {
    let outputs = json!([
        { "output_type": "stream", "text": "\r10%|#\r99%|###\n" },
        { "output_type": "stream", "text": "\u{1b}[1mTest accuracy: 0.61\u{1b}[0m\n" },
        { "output_type": "execute_result", "data": { "text/plain": "<HTML object>", "text/html": "<p>It failed.</p>" } },
    ]);
    let cells = json!([{ "cell_type": "code", "source": "", "outputs": outputs }]);
    let text = read(json!({ "cells": cells, "nbformat": 4 }).to_string()).text;
    assert_eq!(text, "```\n99%|###\n```\n\nTest accuracy: 0.61\n\n```\nIt failed.\n```\n");
}
