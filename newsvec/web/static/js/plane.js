// The map's geometry, in pixels: where dots and labels go, so that none hides another.

const GAP = 0.6;
const GOLDEN_ANGLE = 2.39996;
const LABEL_REACH = 34;

/** Return the function that takes a point to its place in a box, with a margin all round. */
export function projection(points, width, height, margin) {
  const scale = (values, size) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (value) => margin + ((value - low) / (high - low || 1)) * (size - 2 * margin);
  };
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  const [across, down] = [scale(xs, width), scale(ys, height)];
  return ({ x, y }) => ({ x: across(x), y: down(y) });
}

const distance = (a, b) => Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

export const middleOf = (dots) => ({
  x: median(dots.map(({ x }) => x)),
  y: median(dots.map(({ y }) => y)),
});

/** Move each of `dots`, `{ x, y, r }`, along a spiral until it is clear of those before it. */
export function separate(dots) {
  dots.forEach((dot, at) => {
    const { x, y } = dot;
    const near = dots.slice(0, at).sort((a, b) => distance(a, dot) - distance(b, dot));
    for (let turn = 1; near.some((each) => distance(each, dot) < each.r + dot.r + GAP); turn++) {
      dot.x = x + Math.sqrt(turn) * Math.cos(turn * GOLDEN_ANGLE);
      dot.y = y + Math.sqrt(turn) * Math.sin(turn * GOLDEN_ANGLE);
    }
  });
}

/** The dot whose edge is nearest to a point, if that is within `reach`. */
export function nearest(dots, point, reach) {
  const gap = (dot) => distance(dot, point) - dot.r;
  const best = dots.reduce((one, other) => (gap(other) < gap(one) ? other : one));
  return gap(best) <= reach ? best : null;
}

// A box is its middle, and half of its width and height.
const gapTo = (box, { x, y, r }) =>
  Math.sqrt(
    Math.max(Math.abs(x - box.x) - box.w, 0) ** 2 + Math.max(Math.abs(y - box.y) - box.h, 0) ** 2,
  ) - r;
const overlap = (a, b) => Math.abs(a.x - b.x) < a.w + b.w && Math.abs(a.y - b.y) < a.h + b.h;

/**
 * Return a box of `size` beside `own` dots that covers none of `dots` and none of `taken`, within
 * `frame`. It must be nearer to its own dots than to any other region's. With no room, null.
 */
export function roomBeside(own, size, { dots, taken, frame }) {
  const middle = middleOf(own);
  const reach = 1.5 * median(own.map((dot) => distance(dot, middle))) + LABEL_REACH;
  const around = dots.filter((dot) => distance(dot, middle) < reach + 2 * size.w + LABEL_REACH);
  const rivals = around.filter(({ region }) => region != null && region !== own[0].region);
  for (let radius = 6; radius < reach; radius += 4) {
    for (const turn of [-3, 3, -2, 2, -4, 4, 0, 6, -1, 1, -5, 5]) {
      const [cos, sin] = [Math.cos((turn * Math.PI) / 6), Math.sin((turn * Math.PI) / 6)];
      const x = Math.min(Math.max(middle.x + (radius + size.w) * cos, size.w), frame.w - size.w);
      const box = { ...size, x, y: middle.y + (radius + size.h) * sin };
      const isInside = box.y > box.h && box.y < frame.h - box.h;
      if (!isInside || taken.some((other) => overlap(box, other))) continue;
      if (around.some((dot) => gapTo(box, dot) < 1)) continue;
      const closest = (some) => Math.min(...some.map((dot) => gapTo(box, dot)));
      if (closest(own) < Math.min(closest(rivals) + 3, LABEL_REACH)) return box;
    }
  }
  return null;
}
