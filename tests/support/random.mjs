// Seeded choices, so that a run can be repeated. SEED chooses another run.

export const SEED = Number(process.env.SEED ?? 7);

/** Gives a function that returns a whole number below its argument. */
export function seeded(seed = SEED) {
  let state = (Math.abs(seed) % 2147483646) + 1;
  return (bound) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
}

export function shuffled(list, below) {
  const left = [...list];
  return list.map(() => left.splice(below(left.length), 1)[0]);
}
