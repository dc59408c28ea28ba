"""A PDF's text and embedded pictures. Text keeps the file's order; pictures join it by their place on the page."""

from coherence_eval.authoring.document import Document
from coherence_eval.authoring.pdf.captions import illustrations
from coherence_eval.authoring.pdf.extract import extract
from coherence_eval.authoring.pdf.flow import blocks
from coherence_eval.authoring.pdf.furniture import without_furniture
from coherence_eval.authoring.pdf.layout import body_style
from coherence_eval.authoring.pdf.order import reading_order


def read_pdf(data: bytes) -> Document:
    title, pages = extract(data)
    pages = without_furniture(pages)
    body = body_style([page.lines for page in pages])
    return Document(title, blocks([reading_order(*illustrations(page, body)) for page in pages], body))
