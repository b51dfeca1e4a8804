// Times are in seconds, as in the tables.

export const SAME_TIME = 0.001; // ELAN keeps whole milliseconds

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** The last of the increasing times that is not after this one, or else the first. */
export function rowAt(times, time) {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

export function clock(time, places = 2) {
  const rounded = Math.max(0, Number(time.toFixed(places)));
  const seconds = (rounded % 60).toFixed(places).padStart(places ? places + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${seconds}` : `${minutes}:${seconds}`;
}
