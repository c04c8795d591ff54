#!/bin/sh
# Remakes the documents in crates/formats/tests/fixtures from the texts in its source/ folder.
# The tests read the committed files and need none of these programs. On Debian:
#   apt-get install --no-install-recommends libreoffice-writer texlive-latex-base chromium \
#     poppler-utils qpdf fonts-liberation
set -eu

fixtures=$(cd "$(dirname "$0")/../crates/formats/tests/fixtures" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$fixtures"/source/* "$work"
cd "$work"
mkdir out

office() {
    soffice "-env:UserInstallation=file://$work/profile" --headless --convert-to "$1" --outdir out "$2" \
        ${3:+"--infilter=$3"} >/dev/null
}

office odt report.html 'HTML (StarWriter)'
for format in docx epub pdf; do office "$format" out/report.odt; done
for format in odt docx pdf; do office "$format" notes.fodt; done

# Chromium will not start as root with its sandbox on.
sandbox=
[ "$(id -u)" = 0 ] && sandbox=--no-sandbox
# It prints its own header and footer, with the page's address, which a data: URL keeps free of paths.
chromium --headless $sandbox --disable-gpu --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --user-data-dir="$work/chromium" \
    --print-to-pdf=out/report-chromium.pdf "data:text/html;base64,$(base64 <report.html | tr -d '\n')" 2>/dev/null

# The second run resolves the citation.
for _ in 1 2; do pdflatex -interaction=batchmode paper.tex >/dev/null; done
cp paper.pdf out

pdftoppm -r 20 -gray -jpeg -singlefile out/notes.pdf page
printf '%s' '\documentclass{article}\usepackage{graphicx}\pagestyle{empty}' \
    '\begin{document}\includegraphics[width=8cm]{page.jpg}\end{document}' >scan.tex
pdflatex -interaction=batchmode scan.tex >/dev/null
cp scan.pdf out

qpdf --encrypt secret owner 256 -- out/scan.pdf out/locked.pdf
qpdf --encrypt '' owner 128 --use-aes=y --modify=none -- out/notes.pdf out/read-only.pdf

cp out/* "$fixtures"
