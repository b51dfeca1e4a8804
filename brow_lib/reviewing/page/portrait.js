// Drawing a frame: its picture with the points on it or, without a picture, a face drawn through the points.

const bothSides = (...parts) => ["right", "left"].map((side) => parts.map((part) => `${side}_${part}`));
const STROKES = [
  ...bothSides("brow_outer", "brow_middle", "brow_inner"),
  ...bothSides("eye_outer", "upper_lid", "eye_inner"),
  ...bothSides("eye_outer", "lower_lid", "eye_inner"),
  ["nose_bridge", "nose_tip"],
  ["right_nostril", "left_nostril"],
  ...["upper_lip", "upper_lip_inner", "lower_lip_inner", "lower_lip"].map((lip) => [
    "right_lip_corner",
    lip,
    "left_lip_corner",
  ]),
];
const JAW = ["right_temple", "chin", "left_temple"];

/** Fits the frame into the given size. With `isMarked`, a box tells this face from others in the picture. */
export function drawFrame({ pen, width, height }, frame, names, { showsPoints = false, isMarked = false } = {}) {
  const scale = Math.min(width / frame.size[0], height / frame.size[1]);
  const [left, top] = [(width - scale * frame.size[0]) / 2, (height - scale * frame.size[1]) / 2];
  const placed = frame.points.map((point) => point && [left + scale * point[0], top + scale * point[1]]);
  const seen = placed.filter(Boolean);
  if (frame.image) pen.drawImage(frame.image, left, top, scale * frame.size[0], scale * frame.size[1]);
  if (!seen.length) return;

  const [xs, ys] = [0, 1].map((axis) => seen.map((point) => point[axis]));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  const size = Math.max(Math.max(...xs) - x, Math.max(...ys) - y);
  if (!frame.image) drawFace(pen, (name) => placed[names.indexOf(name)], size);
  if (frame.image && isMarked) {
    Object.assign(pen, { strokeStyle: "#ffd166", lineWidth: 1.5 });
    pen.strokeRect(x - 0.2 * size, y - 0.3 * size, Math.max(...xs) - x + 0.4 * size, 1.45 * size);
  }
  if (showsPoints) drawDots(pen, seen, Math.max(1.2, size / 95));
}

function drawDots(pen, points, radius) {
  pen.fillStyle = "#4dffb0";
  for (const point of points) {
    pen.beginPath();
    pen.arc(...point, radius, 0, 2 * Math.PI);
    pen.fill();
  }
}

function drawFace(pen, pointOf, size) {
  Object.assign(pen, { strokeStyle: "#dfe6ee", lineCap: "round", lineJoin: "round" });
  for (const stroke of STROKES) {
    const points = stroke.map(pointOf).filter(Boolean);
    if (!points.length) continue;
    pen.lineWidth = size / (stroke[0].includes("brow") || points.length === 1 ? 28 : 70);
    pen.beginPath();
    pen.moveTo(...points[0]);
    if (points.length === 1) pen.lineTo(points[0][0] + 0.1, points[0][1]);
    else if (points.length === 2) pen.lineTo(...points[1]);
    else pen.quadraticCurveTo(...pullThrough(...points), ...points[2]);
    pen.stroke();
  }
  const [right, chin, left] = JAW.map(pointOf);
  if (right && chin && left) {
    const drop = [0, 1].map((axis) => chin[axis] - (right[axis] + left[axis]) / 2);
    const below = (point) => [point[0] + (4 / 3) * drop[0], point[1] + (4 / 3) * drop[1]];
    Object.assign(pen, { strokeStyle: "#66778c", lineWidth: size / 70 });
    pen.beginPath();
    pen.moveTo(...right);
    pen.bezierCurveTo(...below(right), ...below(left), ...left);
    pen.stroke();
  }
}

/** The control point of the parabola that passes through the middle point. */
const pullThrough = (first, middle, last) => [0, 1].map((axis) => 2 * middle[axis] - (first[axis] + last[axis]) / 2);
