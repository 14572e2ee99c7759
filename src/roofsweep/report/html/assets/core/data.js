// The study's data. Each part is unpacked when it is first asked for.

import { prefixed } from "./format.js";

const MOST_KEPT = 64;
const kept = new Map();
/** @type {WeakMap<Data.VariantPart, Variant>} */
const joined = new WeakMap();

/** @param {string} id */
async function unpack(id) {
  const packed = document.getElementById(id);
  if (!packed) return null;
  const text = atob(packed.textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at += 1) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

/**
 * Null if the page has no such part.
 * @template {keyof Data.Parts} Kind @param {Kind} kind @param {number} [number] @returns {Promise<Data.Parts[Kind]>}
 */
export function part(kind, number) {
  const id = number === undefined ? kind : `${kind}-${number}`;
  const found = kept.get(id) ?? unpack(id);
  kept.delete(id);
  kept.set(id, found);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  return found;
}

export const [study, commitLines] = await Promise.all([part("index"), part("ranges")]);
export const variants = new Map(study.variants.map((variant) => [variant.name, variant]));

/**
 * A variant's entry in the index, with its kernels and all else but its metrics.
 * @param {string} name
 */
export async function loadVariant(name) {
  const entry = variants.get(name);
  const own = await part("variant", entry.id);
  if (!joined.has(own)) {
    joined.set(own, { ...entry, ...own, kernels: own.kernels.map(({ times, ...rest }) => ({ ...times, ...rest })) });
  }
  return joined.get(own);
}

/** @param {string} quantity */
export const isLevel = (quantity) => study.levels.includes(quantity);
/** @param {string} quantity */
export const quantityLabel = (quantity) => study.labels[quantity] ?? quantity;
/** @param {string} quantity */
export const workUnit = (quantity) => study.units[quantity];
/** @param {string} quantity @param {number} perSecond */
export const rateText = (quantity, perSecond) => prefixed(perSecond, `${workUnit(quantity)}/s`);
export const BEST = study.sampled ? "best found" : "best";
