// Vitest loads reporters through Vite, which would make a second copy of the probe's modules.
export default globalThis[Symbol.for('couldfail.vitest')];
