// Light, rock and coral. They are painted once for each size of window, so they cost nothing to keep open.

import { h } from "../dom.js";

/** @typedef {CanvasRenderingContext2D} Pen */
/** @typedef {(low: number, high: number) => number} Dice */
/** @typedef {(pen: Pen, roll: Dice, size: number, hue: number) => void} Coral Drawn upward from the origin. */

const HUES = [348, 12, 28, 322, 285, 172, 4];

/** Seeded, so that it is the same reef at every visit. @param {number} seed @returns {Dice} */
const dice = (seed) => (low, high) => low + ((seed = (seed * 48271) % 2147483647) / 2147483647) * (high - low);

/** @param {Pen} pen @param {number} x @param {number} y @param {number} rx @param {number} ry @param {string} colour */
function oval(pen, x, y, rx, ry, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.ellipse(x, y, rx, ry, 0, 0, 2 * Math.PI);
  pen.fill();
}

/** @param {Pen} pen @param {number[]} points start, control and end @param {number} width @param {string} colour */
function stroke(pen, [x, y, controlX, controlY, endX, endY], width, colour) {
  Object.assign(pen, { lineWidth: width, strokeStyle: colour, lineCap: "round" });
  pen.beginPath();
  pen.moveTo(x, y);
  pen.quadraticCurveTo(controlX, controlY, endX, endY);
  pen.stroke();
}

/** @param {number} levels @param {number} girth @param {number} reach @returns {Coral} */
const branching = (levels, girth, reach) => (pen, roll, size, hue) => {
  /** @param {number} x @param {number} y @param {number} angle @param {number} level */
  function grow(x, y, angle, level) {
    const length = size * reach * 0.82 ** level * roll(0.7, 1.2);
    const [endX, endY] = [x + Math.sin(angle) * length, y - Math.cos(angle) * length];
    const colour = `hsl(${hue + level * 3} 72% ${42 + (level / levels) * 32}%)`;
    stroke(pen, [x, y, (x + 2 * endX) / 3, (2 * y + endY) / 3, endX, endY], size * girth * 0.8 ** level, colour);
    if (level < levels) for (const side of [-1, 1]) grow(endX, endY, angle * 0.85 + side * roll(0.2, 0.55), level + 1);
  }
  for (const angle of [-0.7, 0, 0.7]) grow(0, 0, angle + roll(-0.15, 0.15), 0);
};
const [staghorn, fan] = [branching(3, 0.085, 0.3), branching(6, 0.028, 0.27)];

/** @type {Coral} */
function sponge(pen, roll, size, hue) {
  for (const place of [-2, 2, -1, 1, 0]) {
    const [x, height, width] = [place * size * 0.13, size * roll(0.5, 0.85) * (1 - Math.abs(place) * 0.2), size * 0.14];
    stroke(pen, [x * 0.4, 0, x, -height / 3, x, -height], width, `hsl(${hue} 55% ${54 - Math.abs(place) * 7}%)`);
    oval(pen, x, -height - width * 0.2, width * 0.52, width * 0.32, `hsl(${hue} 70% 72%)`);
    oval(pen, x, -height - width * 0.2, width * 0.34, width * 0.17, `hsl(${hue} 50% 24%)`);
  }
}

/** @type {Coral} */
function boulder(pen, roll, size, hue) {
  const radius = size * 0.36;
  for (let layer = 0; layer < 6; layer++) {
    const shrink = 1 - layer * 0.1;
    oval(
      pen,
      -layer * radius * 0.02,
      -layer * radius * 0.07,
      radius * shrink,
      radius * 0.78 * shrink,
      `hsl(${hue} 52% ${36 + layer * 4}%)`,
    );
  }
  for (let polyp = 1; polyp < 90; polyp++) {
    const [distance, angle] = [Math.sqrt(polyp / 95) * radius, polyp * 2.4];
    const dot = size * roll(0.008, 0.015);
    oval(pen, Math.cos(angle) * distance, Math.sin(angle) * distance * 0.76, dot, dot, `hsl(${hue} 80% 82% / 0.55)`);
  }
}

/** @type {Coral} */
function anemone(pen, roll, size, hue) {
  for (let arm = 0; arm < 46; arm++) {
    const [angle, length] = [roll(-1.35, 1.35), size * roll(0.25, 0.48)];
    const [x, y] = [Math.sin(angle) * length + size * 0.05, -Math.cos(angle) * length];
    stroke(pen, [x * 0.2, 0, x * 0.4, y * 0.8, x, y], size * 0.026, `hsl(${hue} 62% ${40 + arm / 2}%)`);
    oval(pen, x, y, size * 0.018, size * 0.018, `hsl(${hue + 20} 90% 86%)`);
  }
}

/** @param {Pen} pen @param {number} width @param {number} height */
function light(pen, width, height) {
  const roll = dice(77_777);
  for (let ray = 0; ray < 26; ray++) {
    const [x, breadth, depth] = [width * roll(0.12, 0.8), roll(8, 46), height * roll(0.45, 0.95)];
    const [drift, glow] = [(x - width * 0.25) * 0.55 + 40, pen.createLinearGradient(0, 0, 0, depth)];
    glow.addColorStop(0, `rgb(210 255 245 / ${roll(0.02, 0.06)})`);
    glow.addColorStop(1, "rgb(210 255 245 / 0)");
    pen.fillStyle = glow;
    pen.fill(new Path2D(`M${x} 0h${breadth}L${x + drift + breadth * 3} ${depth}h${-breadth * 3}z`));
  }
}

/** Far to near. Heights are shares of the reef's, and the haze is the water between it and the eye. */
const RIDGES = [
  { rise: 0.27, size: 0.075, rock: "#0a4560", haze: "rgb(11 76 106 / 0.97)", seed: 31_415 },
  { rise: 0.17, size: 0.115, rock: "#073049", haze: "rgb(8 56 86 / 0.76)", seed: 271_828 },
  { rise: 0.085, size: 0.15, rock: "#041a2e", haze: "rgb(6 44 74 / 0.3)", seed: 1_618_033 },
];

/** @param {Pen} pen @param {number} width @param {number} height @param {typeof RIDGES[number]} ridge */
function paintRidge(pen, width, height, { rise, size, rock, haze, seed }) {
  const roll = dice(seed);
  const [phase, scale] = [roll(0, 6), Math.min(height, 380 + width * 0.6)];
  /** Higher at both sides, which frames the open water. @param {number} x */
  const ground = (x) =>
    height -
    34 -
    scale *
      rise *
      (0.42 + 0.95 * (2 * (x / width) - 1) ** 2 + 0.14 * Math.sin(x / 130 + phase) + 0.05 * Math.sin(x / 37));
  /** @param {Coral[]} corals @param {number} share @param {number} sink */
  function plant(corals, share, sink) {
    for (let x = roll(0, 30); x < width; x += scale * size * roll(0.3, 0.85)) {
      const edge = 0.6 + 0.65 * Math.abs(2 * (x / width) - 1);
      pen.save();
      pen.translate(x, ground(x) + sink * roll(0.4, 1));
      const [coral, hue] = [corals[Math.floor(roll(0, corals.length))], HUES[Math.floor(roll(0, HUES.length))]];
      coral(pen, roll, scale * size * share * edge * roll(0.65, 1.15), hue);
      pen.restore();
    }
  }
  plant([fan, staghorn, staghorn, sponge], 1, 8);
  plant([boulder, anemone, anemone, sponge, staghorn], 0.7, 10);
  const outline = Array.from({ length: Math.ceil(width / 8) + 1 }, (_, step) => `L${step * 8} ${ground(step * 8)}`);
  pen.fillStyle = rock;
  pen.fill(new Path2D(`M0 ${height}${outline.join("")}V${height}z`));
  for (let stone = 0; stone < width / 14; stone++) {
    const [x, radius] = [roll(0, width), roll(4, 17)];
    oval(pen, x, ground(x) + roll(2, 9), radius * 1.5, radius * 0.7, rock);
    oval(pen, roll(0, width), ground(x) + roll(30, 110), radius / 3, radius / 7, "rgb(120 200 220 / 0.07)");
  }
  Object.assign(pen, { globalCompositeOperation: "source-atop", fillStyle: haze });
  pen.fillRect(0, 0, width, height);
}

/** A strand that CSS sways. @param {number} number */
function kelp(number) {
  const canvas = h("canvas", { class: "kelp", width: "200", height: "640" });
  const [pen, roll] = [canvas.getContext("2d"), dice(9_001 * (number + 7))];
  if (!pen) return canvas;
  for (let y = 640, side = 1; y > 90; y -= 22, side = -side) {
    const [x, next] = [y, y - 22].map((at) => 100 + Math.sin(at / 85 + number * 2) * 14);
    const [colour, reach] = [`hsl(${roll(160, 176)} 58% ${33 - y / 42}%)`, side * roll(34, 62)];
    stroke(pen, [x, y, x, y - 11, next, y - 22], 4, colour);
    pen.fillStyle = colour;
    pen.fill(new Path2D(`M${x} ${y}q${reach} -14 ${reach} -84q${-reach * 0.85} 30 ${-reach} 84`));
  }
  return canvas;
}

export function scenery() {
  const [far, near] = [h("canvas"), h("canvas")];
  const bubbles = Array.from({ length: 6 }, () => h("i"));
  const strands = h("div", {}, ...[0, 1, 2, 3].map(kelp));
  const element = h("div", { class: "scenery", "aria-hidden": "true" }, far, strands, h("div", {}, ...bubbles), near);
  function paint() {
    const [width, height, density] = [element.clientWidth, element.clientHeight, Math.min(devicePixelRatio, 2)];
    if (width === 0 || height === 0) return;
    /** @param {HTMLCanvasElement} canvas */
    function blank(canvas) {
      const pen = Object.assign(canvas, { width: width * density, height: height * density }).getContext("2d");
      pen?.scale(density, density);
      return pen;
    }
    const behind = blank(far);
    if (!behind) return;
    light(behind, width, height);
    // The near canvas is the easel for every ridge, so that each gets its own haze.
    for (const ridge of RIDGES) {
      const pen = blank(near);
      if (pen) paintRidge(pen, width, height, ridge);
      if (ridge !== RIDGES.at(-1)) behind.drawImage(near, 0, 0, width, height);
    }
  }
  return { element, paint };
}
