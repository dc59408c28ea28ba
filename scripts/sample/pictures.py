"""The illustrations of the bundled sample: one function a picture."""

import math
import random

from scripts.sample.canvas import HEIGHT, WIDTH, Canvas, pairs, ring

INK, NIGHT, SLATE, STEEL = "#2b2d42", "#232f55", "#64748b", "#b9c4d0"
WHITE, CREAM, SAND, BLUSH = "#fffdf8", "#fbf0dc", "#ecd3a5", "#f9dcd0"
RED, WINE, ORANGE, AMBER, YELLOW = "#e0483e", "#b5352f", "#f28a30", "#f5b335", "#fcd848"
LIME, GREEN, PINE, MINT = "#9ccc5a", "#5aa552", "#2f7050", "#dcefe0"
SKY, BLUE, SEA, TEAL = "#cfe9f5", "#5aaad8", "#2f7db5", "#2a9d9a"
WOOD, BROWN, SOIL = "#d39d62", "#94603a", "#573a2a"


# Scenery that several pictures share.


def table(c: Canvas, wall: str, top: str = WOOD) -> None:
    c.band(wall)
    c.band(top, 222)


def meadow(c: Canvas, sky: str = SKY) -> None:
    c.band(sky)
    c.oval(LIME, 60, 290, 260, 78)
    c.oval(GREEN, 300, 310, 340, 72)


def night(c: Canvas) -> None:
    c.band(NIGHT)
    rng = random.Random(4)
    for _ in range(45):
        c.oval(CREAM, rng.random() * WIDTH, rng.random() * HEIGHT, 0.6 + rng.random())


def waves(c: Canvas, colour: str, top: float) -> None:
    crests = [v for i in range(-1, 18) for v in (i * 24 + top % 24 - 12, top + 4 * (-1) ** i)]
    c.bow(colour, -80, 400, *crests, 480, 400)


def cloud(c: Canvas, colour: str, x: float, y: float, size: float) -> None:
    c.box(colour, x - 4 * size, y - size, x + 4 * size, y + size, size)
    c.oval(colour, x - 1.2 * size, y - 1.2 * size, 1.9 * size)
    c.oval(colour, x + 1.5 * size, y - 0.8 * size, 1.4 * size)


def steam(c: Canvas, x: float, y: float) -> None:
    for u in (x - 32, x, x + 32):
        c.stroke(WHITE, 6, u, y, u - 7, y - 16, u + 6, y - 36, u, y - 52)


def fir(c: Canvas, x: float, y: float, size: float) -> None:
    c.box(SOIL, x - size / 7, y - size, x + size / 7, y)
    for tier in range(3):
        half, base = size * (1 - tier / 5), y - size * (0.4 + 0.75 * tier)
        c.polygon(PINE, x - half, base, x + half, base, x, base - 1.4 * size)


def flame(c: Canvas, colour: str, x: float, y: float, size: float) -> None:
    outline = (0, -10, 2, -7, 2.2, -5, 3.4, -6.4, 4.2, -3, 3, -0.6, 0, 0, -3, -0.6, -4.2, -3, -3.2, -7, -2, -5.4)
    c.bow(colour, *(v for u, w in pairs((*outline, -1.2, -7.6, 0, -10)) for v in (x + u * size, y + w * size)))


# Cooking


def carrots(c: Canvas) -> None:
    c.band(MINT)
    c.box(SAND, 30, 36, 354, 256, 24)
    for x, y in ((196, 100), (240, 138), (264, 188)):
        for dx, dy, colour in ((30, -58, GREEN), (68, -8, GREEN), (60, -42, PINE)):
            c.leaf(colour, x, y, dx, dy, 0.13)
        c.polygon(ORANGE, x - 19, y - 14, x - 142, y + 56, x - 139, y + 62, x - 1, y + 24)
        c.oval(ORANGE, x - 10, y + 5, 15, 21, -25)
        for k in (1, 2, 3):
            u, v = x - 10 - 27 * k, y + 5 + 11 * k
            c.stroke("#cf6a1e", 2.5, u, v, u + 6 - k, v + 16 - 3 * k)


def pot(c: Canvas) -> None:
    c.band(BLUSH)
    c.box(STEEL, 50, 238, 334, 300, 10)
    for x in (102, 162, 222, 282):
        c.oval(INK, x, 266, 10)
        c.stroke(WHITE, 2, x, 259, x, 265)
    for x in range(140, 250, 26):
        flame(c, ORANGE, x, 234, 2.6)
        flame(c, YELLOW, x, 234, 1.4)
    c.box(INK, 112, 231, 272, 239, 3)
    c.box(INK, 72, 124, 312, 137, 6)
    c.box(TEAL, 104, 104, 280, 208, 22)
    c.stroke("#7cc8c2", 6, 122, 134, 122, 182)
    c.oval(INK, 192, 78, 14, 9)
    c.bow(STEEL, 106, 106, 140, 89, 192, 83, 244, 89, 278, 106)
    c.box(SLATE, 98, 104, 286, 115, 5)
    steam(c, 192, 62)


def soup(c: Canvas) -> None:
    table(c, "#f4dfb8", TEAL)
    c.oval(WHITE, 182, 238, 122, 22)
    c.bow(SEA, 66, 128, 82, 186, 130, 228, 182, 238, 234, 228, 282, 186, 298, 128)
    c.oval(WHITE, 182, 128, 117, 40)
    c.oval(ORANGE, 182, 130, 105, 32)
    c.stroke(CREAM, 4, 138, 130, 166, 116, 208, 122, 202, 140, 168, 140, 176, 129)
    for dx, dy in ((-18, -10), (14, -14), (18, 6)):
        c.leaf(GREEN, 184, 128, dx, dy)
    c.oval(STEEL, 248, 131, 22, 11, -25)
    c.stroke(STEEL, 9, 260, 124, 290, 96, 330, 66)
    steam(c, 176, 76)


def kettle(c: Canvas) -> None:
    table(c, SKY)
    c.stroke(INK, 11, 146, 132, 148, 76, 204, 48, 260, 76, 262, 132)
    c.polygon(WINE, 140, 160, 100, 146, 84, 112, 62, 118, 82, 176, 128, 210)
    c.oval(INK, 204, 94, 11)
    c.bow(RED, 118, 232, 120, 172, 152, 120, 204, 106, 256, 120, 288, 172, 290, 232)
    c.box(STEEL, 168, 102, 240, 115, 6)
    c.box(STEEL, 114, 226, 294, 240, 6)
    c.stroke(BLUSH, 6, 250, 142, 266, 168, 271, 200)
    for x, y, radius in ((66, 94, 9), (56, 70, 13), (68, 44, 17)):
        c.oval(WHITE, x, y, radius)


def lemons(c: Canvas) -> None:
    table(c, MINT)
    c.leaf(GREEN, 186, 114, 66, -56)
    c.leaf(PINE, 186, 114, -20, -70)
    c.oval(YELLOW, 146, 166, 84, 66, -15)
    c.oval(YELLOW, 146, 166, 103, 24, -15)
    c.stroke(CREAM, 6, 92, 152, 110, 128, 140, 117)
    c.oval(AMBER, 268, 192, 62)
    c.oval(WHITE, 268, 192, 56)
    c.oval(YELLOW, 268, 192, 50)
    for x, y, _ in ring(268, 192, 51, 8):
        c.stroke(WHITE, 3.5, 268, 192, x, y)


def teacup(c: Canvas) -> None:
    table(c, BLUSH)
    c.oval(SEA, 186, 238, 122, 22)
    c.oval(BLUE, 186, 235, 76, 12)
    c.stroke(WHITE, 13, 264, 142, 302, 138, 306, 174, 250, 202)
    c.bow(WHITE, 100, 118, 108, 182, 142, 228, 186, 238, 230, 228, 264, 182, 272, 118)
    c.oval(SAND, 186, 118, 86, 22)
    c.oval("#b4622a", 186, 120, 77, 16)
    c.stroke(INK, 1.5, 156, 128, 152, 142, 152, 174)
    c.box(RED, 140, 172, 164, 200, 3)
    steam(c, 186, 84)


# Science


def sun(c: Canvas) -> None:
    c.band(SKY)
    for (x0, y0, _), (x1, y1, _) in zip(ring(192, 100, 60, 12), ring(192, 100, 82, 12), strict=True):
        c.stroke(AMBER, 7, x0, y0, x1, y1)
    c.oval(AMBER, 192, 100, 48)
    c.oval(YELLOW, 192, 100, 42)
    for colour, top in (("#8cc8e8", 200), (BLUE, 228), (SEA, 260)):
        waves(c, colour, top)


def rain(c: Canvas) -> None:
    meadow(c, "#dbe3ec")
    cloud(c, STEEL, 280, 76, 19)
    cloud(c, SLATE, 180, 106, 28)
    for row in range(3):
        for x in range(92 + row % 2 * 18 - row * 4, 284, 36):
            y = 164 + row * 32
            c.oval(SEA, x, y, 6)
            c.polygon(SEA, x - 5.5, y - 2.5, x + 5.5, y - 2.5, x, y - 15)


def river(c: Canvas) -> None:
    c.band(SKY)
    for colour, x, y in (("#8b9bb4", 72, 70), ("#8b9bb4", 316, 62), (SLATE, 190, 26)):
        c.polygon(colour, x - 160, y + 200, x, y, x + 160, y + 200)
        c.polygon(WHITE, x, y, x + 36, y + 45, x + 16, y + 38, x, y + 54, x - 16, y + 38, x - 36, y + 45)
    c.band(LIME, 180)
    c.bow(BLUE, 186, 180, 166, 198, 186, 222, 124, 256, 96, 300, 232, 300, 214, 264, 242, 224, 196, 197, 204, 180)
    for x, y, size in ((40, 240, 25), (92, 214, 18), (292, 220, 19), (340, 258, 28)):
        fir(c, x, y, size)


def eggs(c: Canvas) -> None:
    c.band(CREAM)
    c.leaf(GREEN, 56, 232, 296, -184, 0.25)
    c.stroke(PINE, 5, 24, 258, 56, 232, 320, 68)
    for u, v in ((104, 202), (136, 182), (268, 100)):
        c.stroke(PINE, 3, u, v, u + 4, v - 38)
        c.stroke(PINE, 3, u, v, u + 36, v + 14)
    for x, y in pairs((166, 128, 192, 112, 220, 104, 180, 156, 206, 140, 234, 130, 206, 172, 234, 160)):
        c.oval(PINE, x + 2, y + 3, 10, 12)
        c.oval(WHITE, x, y, 10, 12)


def caterpillar(c: Canvas) -> None:
    c.band(SKY)
    c.leaf(PINE, 290, 224, 70, 44)
    c.stroke(BROWN, 16, -10, 222, 190, 216, 400, 222)
    for i, y in enumerate((184, 180, 164, 156, 166, 180, 174)):
        x = 62 + 34 * i
        c.stroke(INK, 4, x - 6, y, x - 8, y + 34)
        c.stroke(INK, 4, x + 6, y, x + 8, y + 34)
        c.oval(GREEN if i % 2 else LIME, x, y, 25)
        c.oval(YELLOW, x - 3, y - 6, 5)
    for x in (280, 322):
        c.stroke(INK, 3, 300, 130, x, 80)
        c.oval(ORANGE, x, 80, 6)
    c.oval(GREEN, 300, 138, 34)
    for x in (290, 314):
        c.oval(WHITE, x, 131, 8)
        c.oval(INK, x + 1, 132, 4)
    c.stroke(INK, 3, 291, 150, 302, 156, 313, 150)


def butterfly(c: Canvas) -> None:
    c.band(MINT)
    for side in (-1, 1):
        for reach, y, rx, ry, tilt in ((50, 194, 56, 40, 48), (72, 110, 78, 50, -35)):
            x = 192 + side * reach
            c.oval(INK, x, y, rx, ry, side * tilt)
            c.oval(ORANGE, x, y, rx - 8, ry - 8, side * tilt)
            c.oval(YELLOW, x - side * 6, y, rx / 2.4, ry / 2.8, side * tilt)
        for reach, y, radius in ((112, 82, 8), (114, 106, 5), (88, 74, 5), (70, 218, 6)):
            c.oval(WHITE, 192 + side * reach, y, radius)
        c.stroke(INK, 3, 192, 100, 192 + side * 10, 64, 192 + side * 26, 46)
        c.oval(INK, 192 + side * 26, 46, 4)
    c.oval(INK, 192, 162, 11, 60)
    c.oval(INK, 192, 100, 13)


# Stories


def cat(c: Canvas) -> None:
    c.band(CREAM)
    c.band(TEAL, 240)
    c.stroke(ORANGE, 17, 230, 238, 280, 226, 292, 184, 282, 152)
    c.blob(ORANGE, 160, 132, 224, 132, 248, 200, 236, 246, 148, 246, 136, 200)
    c.oval(WHITE, 192, 188, 25, 42)
    c.oval(ORANGE, 192, 102, 60, 49)
    c.oval(WHITE, 192, 124, 24, 17)
    for side in (-1, 1):
        c.polygon(ORANGE, 192 + side * 57, 88, 192 + side * 54, 28, 192 + side * 14, 58)
        c.polygon(BLUSH, 192 + side * 48, 70, 192 + side * 48, 42, 192 + side * 28, 58)
        c.oval(LIME, 192 + side * 25, 97, 11)
        c.oval(INK, 192 + side * 25, 97, 4.5, 9)
        c.oval(WHITE, 192 + side * 22, 245, 18, 10)
        c.stroke(INK, 2, 192, 119, 192 + side * 6, 128, 192 + side * 14, 125)
        for y in (108, 122, 136):
            c.stroke(INK, 1.5, 192 + side * 32, 122 + (y - 122) / 3, 192 + side * 82, y)
    for x in (180, 192, 204):
        c.stroke("#cf6a1e", 4, x, 59, x, 74)
    c.polygon(WINE, 185, 112, 199, 112, 192, 121)


def sailboat(c: Canvas) -> None:
    c.band(SKY)
    cloud(c, WHITE, 66, 76, 11)
    cloud(c, WHITE, 320, 104, 9)
    waves(c, BLUE, 208)
    c.stroke(SOIL, 5, 192, 28, 192, 206)
    c.polygon(RED, 194, 24, 226, 33, 194, 42)
    c.polygon(WHITE, 199, 46, 288, 188, 199, 188)
    c.polygon(AMBER, 185, 62, 185, 188, 108, 188)
    c.polygon(RED, 90, 200, 300, 200, 266, 248, 122, 248)
    for x in (158, 194, 230):
        c.oval(WHITE, x, 218, 6)
    waves(c, SEA, 242)


def lighthouse(c: Canvas) -> None:
    night(c)
    for edge in (0, WIDTH):
        c.polygon("#e9d583", 192, 68, edge, 30, edge, 106)
    waves(c, SEA, 244)
    c.blob(SLATE, 100, 276, 140, 238, 240, 236, 290, 276, 192, 286)
    for i in range(5):
        y, half = 90 + 31 * i, 21 + 3.5 * i
        c.polygon(WHITE if i % 2 else RED, 192 - half, y, 192 + half, y, 195.5 + half, y + 31, 188.5 - half, y + 31)
    c.box(WINE, 172, 52, 212, 88)
    c.box(YELLOW, 176, 55, 208, 84)
    c.box(WHITE, 162, 84, 222, 92, 3)
    c.polygon(RED, 164, 54, 220, 54, 192, 26)
    c.box(INK, 186, 127, 198, 146, 5)
    c.box(INK, 183, 218, 201, 245, 6)
    waves(c, "#27659a", 272)


def owl(c: Canvas) -> None:
    night(c)
    c.stroke(WOOD, 15, -10, 250, 190, 238, 330, 226)
    for dx, dy in ((40, -34), (42, 18), (-6, -46)):
        c.leaf(GREEN, 326, 226, dx, dy)
    c.oval(BROWN, 192, 148, 70, 88)
    c.oval(SAND, 192, 182, 44, 48)
    for side in (-1, 1):
        c.polygon(BROWN, 192 + side * 60, 106, 192 + side * 62, 42, 192 + side * 16, 66)
        c.leaf(SOIL, 192 + side * 64, 132, -side * 6, 94, 0.17)
        for colour, radius in ((CREAM, 31), (AMBER, 19), (INK, 12)):
            c.oval(colour, 192 + side * 28, 108, radius)
        c.oval(WHITE, 196 + side * 28, 103, 4)
        for toe in (14, 22, 30):
            c.stroke(ORANGE, 6, 192 + side * toe, 230, 192 + side * toe, 242)
    c.polygon(ORANGE, 182, 124, 202, 124, 192, 148)
    for x, y in ((172, 170), (192, 170), (212, 170), (182, 192), (202, 192)):
        c.stroke(BROWN, 2.5, x - 6, y, x, y + 6, x + 6, y)


def rocket(c: Canvas) -> None:
    night(c)
    c.leaf(ORANGE, 192, 176, 0, 108, 0.22)
    c.leaf(YELLOW, 192, 180, 0, 74, 0.17)
    for side in (-1, 1):
        c.polygon(RED, 192 + side * 34, 138, 192 + side * 68, 180, 192 + side * 68, 222, 192 + side * 26, 190)
    c.box(SLATE, 168, 188, 216, 208, 4)
    c.bow(WHITE, 162, 196, 152, 136, 157, 90, 166, 66, 218, 66, 227, 90, 232, 136, 222, 196)
    c.bow(RED, 163, 68, 176, 40, 192, 20, 208, 40, 221, 68)
    c.oval(SLATE, 192, 112, 22)
    c.oval(BLUE, 192, 112, 16)
    c.stroke(RED, 7, 192, 160, 192, 208)


def moon(c: Canvas) -> None:
    night(c)
    c.oval("#303e6b", 192, 144, 120)
    c.oval("#f3edd2", 192, 144, 102)
    for x, y, radius in ((152, 102, 21), (232, 132, 15), (182, 192, 25), (212, 80, 9), (124, 160, 10), (246, 190, 11)):
        c.oval("#bfb99f", x, y, radius)
        c.oval("#d9d3b8", x + radius / 8, y + radius / 8, radius * 0.82)


# How-to


def seedling(c: Canvas) -> None:
    table(c, MINT, SAND)
    c.stroke(GREEN, 6, 192, 150, 189, 120, 193, 92)
    c.leaf(GREEN, 192, 98, 66, -44)
    c.leaf(LIME, 191, 104, -60, -36)
    c.oval(SOIL, 192, 150, 58, 13)
    c.polygon("#c4633c", 132, 170, 252, 170, 234, 256, 150, 256)
    c.box("#dc7c50", 122, 148, 262, 176, 5)


def watering_can(c: Canvas) -> None:
    meadow(c, CREAM)
    c.stroke(SEA, 11, 286, 134, 330, 134, 334, 186, 288, 220)
    c.stroke(SEA, 10, 190, 118, 200, 72, 236, 58, 270, 72, 280, 118)
    c.polygon(BLUE, 184, 190, 112, 108, 102, 118, 178, 228)
    c.polygon(BLUE, 122, 122, 106, 82, 74, 114, 114, 132)
    c.oval(SEA, 90, 98, 26, 9, -45)
    c.box(BLUE, 174, 114, 296, 250, 12)
    c.box(SEA, 169, 110, 301, 123, 6)
    c.box(WHITE, 174, 212, 296, 221)
    for x, y in ((60, 114), (44, 134), (68, 140), (32, 164), (54, 166), (76, 172), (38, 194), (62, 198)):
        c.leaf(BLUE, x, y, -4, 17)


def sunflower(c: Canvas) -> None:
    meadow(c)
    cloud(c, WHITE, 56, 70, 9)
    c.stroke(PINE, 9, 192, 130, 188, 220, 194, 290)
    c.leaf(PINE, 190, 250, 78, -44)
    c.leaf(PINE, 189, 238, -74, -34)
    for colour, turn in ((AMBER, 0), (YELLOW, 1)):
        for dx, dy, _ in ring(0, 0, 66, 28)[turn::2]:
            c.leaf(colour, 192 + dx / 3, 108 + dy / 3, dx, dy, 0.18)
    c.oval(SOIL, 192, 108, 40)
    for i in range(1, 90):  # Seeds grow a golden angle apart.
        c.oval(WOOD, 192 + 3.8 * i**0.5 * math.cos(2.4 * i), 108 + 3.8 * i**0.5 * math.sin(2.4 * i), 1.5)


def backpack(c: Canvas) -> None:
    table(c, CREAM, SAND)
    c.stroke(SOIL, 7, 170, 60, 176, 34, 208, 34, 214, 60)
    for side in (-1, 1):
        c.stroke(SOIL, 10, 192 + side * 56, 80, 192 + side * 92, 120, 192 + side * 76, 210)
    c.box(WINE, 100, 166, 284, 238, 14)
    c.box(RED, 120, 54, 264, 252, 36)
    c.box(WINE, 120, 54, 264, 136, 34)
    c.box(AMBER, 146, 172, 238, 234, 12)
    c.stroke(SOIL, 3, 154, 190, 230, 190)
    c.stroke(SOIL, 4, 218, 190, 218, 203)
    for x in (160, 224):
        c.box(SOIL, x - 6, 96, x + 6, 160, 4)
        c.box(YELLOW, x - 9, 128, x + 9, 143, 3)


def tent(c: Canvas) -> None:
    meadow(c)
    fir(c, 44, 226, 40)
    fir(c, 342, 242, 46)
    c.polygon("#cf6a1e", 156, 96, 244, 104, 324, 240, 240, 254)
    c.polygon(ORANGE, 156, 96, 244, 254, 68, 254)
    c.polygon(SOIL, 156, 134, 190, 254, 122, 254)
    for side in (-1, 1):
        c.polygon(YELLOW, 156, 134, 156 + side * 34, 254, 156 + side * 52, 228)
    c.stroke(WHITE, 2, 156, 96, 34, 258)
    c.stroke(SOIL, 4, 32, 252, 36, 266)


def campfire(c: Canvas) -> None:
    night(c)
    c.oval("#24473f", 192, 300, 330, 84)
    c.oval("#6b6a3c", 192, 250, 126, 28)
    for colour, size in ((RED, 18), (ORANGE, 13.5), (YELLOW, 8)):
        flame(c, colour, 192, 228, size)
    for colour, side in ((SOIL, -1), (BROWN, 1)):
        c.stroke(colour, 24, 192 - side * 66, 220, 192 + side * 72, 250)
        c.oval(WOOD, 192 + side * 73, 250, 10)
    for x, y in ((142, 68), (236, 56), (262, 86), (168, 38)):
        c.leaf(AMBER, x, y, 2, -11)
