"""Measuring a written page in a browser, on A4 and on a phone."""

A4_WIDTH = round((210 - 2 * 15) / 25.4 * 96)  # in CSS pixels, within the page's margins
PHONE_WIDTH = 390

FAULTS = """() => {
  const faults = [], page = document.documentElement, isPrinted = matchMedia("print").matches;
  if (page.scrollWidth > page.clientWidth) faults.push("the page is too wide");
  for (const each of document.querySelectorAll("table, img, figcaption")) {
    const mayScroll = !isPrinted && each.matches(".cross, img.broad");
    if (!mayScroll && each.getBoundingClientRect().right > page.clientWidth)
      faults.push(`cut off: ${each.alt ?? each.innerText.slice(0, 40)}`);
  }
  // A chart's smallest letters have 8 points at its natural size.
  for (const image of document.images)
    if (!(image.naturalWidth && image.width >= 0.89 * image.naturalWidth))
      faults.push(`unreadable: ${image.alt}`);
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  while (texts.nextNode())
    for (const word of texts.currentNode.data.matchAll(/[a-z0-9]+/gi)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((line) => line.top)).size > 1)
        faults.push(`broken: ${word[0]}`);
    }
  return faults;
}"""


def layout_faults(browser, html):
    """All that is cut off, broken in mid-word or too small to read."""
    page, faults = browser.new_page(), []
    page.set_content(html)
    for media, width in (("print", A4_WIDTH), ("screen", PHONE_WIDTH)):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        faults += [f"{media}: {fault}" for fault in page.evaluate(FAULTS)]
    page.close()
    return faults
