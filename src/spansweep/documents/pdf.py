"""PDF: the text layer of each page, or OCR where a page has none."""

import io
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pdfplumber
import pypdfium2
from pdfplumber.page import Page

from ..errors import InputError
from .blocks import Block, Failure, Part
from .layout import is_near_edge, page_blocks
from .ocr import MAX_PIXELS, recognise
from .order import Box

PAGES_IN_A_PART = 8
_DOTS_PER_POINT = 300 / 72
# Finding tables takes quadratic time, and a page with more lines than this is a drawing.
_MAX_RULES = 5000
# Letters that were turned into outlines are a curve or two each.
_OUTLINED_TEXT = 20
# What pdfminer gives for a glyph whose font does not say which character it is.
_UNMAPPED = "(cid:"

# It warns of every oddity in a font or a colour, which says nothing about the text.
logging.getLogger("pdfminer").setLevel(logging.ERROR)


def count_pages(path: Path) -> int:
    with _open(path) as document:
        return len(document)


def read(part: Part) -> Iterator[Block | Failure]:
    with _open(part.path) as document, pdfplumber.open(_excerpt(document, part.pages)) as excerpt:
        for number, page in zip(part.pages, excerpt.pages, strict=True):
            try:
                yield from _text_layer(page, number) or _scan(document[number - 1], number, part, page)
            except InputError as error:
                yield Failure(file=str(part.path), page=number, reason=str(error))
            page.close()


def _open(path: Path) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise InputError("the PDF is encrypted; save a copy without its password") from None
        raise InputError("not a whole PDF; it is damaged or cut short") from None


def _excerpt(document: pypdfium2.PdfDocument, pages: range) -> io.BytesIO:
    """The pages as a PDF of their own. pdfplumber would walk, and keep, every page of the whole file."""
    if document.get_formtype():
        # What was typed into a form becomes part of its page.
        document.init_forms()
        for number in pages:
            pypdfium2.raw.FPDFPage_Flatten(document[number - 1], pypdfium2.raw.FLAT_NORMALDISPLAY)
    data = io.BytesIO()
    with pypdfium2.PdfDocument.new() as excerpt:
        excerpt.import_pages(document, [number - 1 for number in pages])
        excerpt.save(data)
    return data


def _text_layer(page: Page, number: int) -> list[Block]:
    """Nothing for a scan, which may have been stamped with a number or a name in its margin."""
    chars = [char for char in page.chars if not char["text"].startswith(_UNMAPPED)]
    # Some writers make bold type by drawing each letter twice.
    chars = list({(char["text"], round(char["x0"]), round(char["top"])): char for char in chars}.values())
    found = pdfplumber.utils.extract_words(chars, use_text_flow=True, x_tolerance_ratio=0.15)
    top = page.bbox[1]
    words = [
        Box(text=w["text"], left=w["x0"], right=w["x1"], top=w["top"] - top, bottom=w["bottom"] - top)
        for w in found
        if w["text"].strip()
    ]
    is_picture = sum(image["width"] * image["height"] for image in page.images) > page.width * page.height / 2
    if len(chars) < len(page.chars) / 4 or (
        is_picture and all(is_near_edge(word, page.height) for word in words)
    ):
        return []
    rows = []
    for cells in _ruled_rows(page):
        row = [[word for word in words if _is_inside(word, cell, top)] for cell in cells]
        # A frame around prose has one cell.
        if sum(map(bool, row)) > 1:
            rows.append(row)
            taken = {id(word) for cell in row for word in cell}
            words = [word for word in words if id(word) not in taken]
    return page_blocks(words, rows, number, page.height)


def _ruled_rows(page: Page) -> list[list[tuple[float, ...]]]:
    def is_rule(shape: dict[str, Any]) -> bool:
        # Word shades a cell line by line, and the edges of that shading divide nothing.
        return shape["object_type"] != "rect" or shape["stroke"] or min(shape["width"], shape["height"]) < 3

    if not 0 < len(page.lines) + len(page.rects) + len(page.curves) <= _MAX_RULES:
        return []
    tables = page.filter(is_rule).find_tables()
    return [[cell for cell in row.cells if cell] for table in tables for row in table.rows]


def _is_inside(word: Box, cell: tuple[float, ...], page_top: float) -> bool:
    left, top, right, bottom = cell
    return (
        left <= (word.left + word.right) / 2 < right
        and top <= page_top + (word.top + word.bottom) / 2 < bottom
    )


def _scan(page: pypdfium2.PdfPage, number: int, part: Part, parsed: Page) -> list[Block]:
    unmapped = any(char["text"].startswith(_UNMAPPED) for char in parsed.chars)
    if not (parsed.images or unmapped or len(parsed.curves) >= _OUTLINED_TEXT):
        return []
    width, height = page.get_size()
    scale = min(_DOTS_PER_POINT, (MAX_PIXELS / (width * height)) ** 0.5)
    return recognise(page.render(scale=scale, grayscale=True).to_pil(), number, part.options.ocr_language)
