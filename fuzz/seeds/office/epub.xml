<package><title>Book</title><item id="a" href="./chapter.xhtml"/><itemref idref="a"/><p>Café.</p><aside epub:type="footnote">Note.</aside></package>
