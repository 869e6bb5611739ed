/** The image that a text's `[image N]` stands for. */
export interface Picture {
  /** From 1. */
  number: number;
  /** The address of an image from outside, which is only linked to, so that nothing is fetched unasked. */
  href?: string;
  /** Whether the row holds it, in a format that a page may show. */
  canBeShown: boolean;
  /** Absent if the page has no room for it. */
  source?: string;
}

/** An image that a row holds itself, in a format that cannot run a script. */
export function readImage(url: string): { type: string; base64: string } | undefined {
  const [start, type] = /^data:(image\/(?:png|jpe?g|gif|webp|avif));base64,/.exec(url) ?? [];
  return start === undefined || type === undefined ? undefined : { type, base64: url.slice(start.length) };
}

export function pictureOf(url: string, position: number, sourceOf: () => string | undefined): Picture {
  const canBeShown = readImage(url) !== undefined;
  const href = /^https?:\/\//.test(url) ? url : undefined;
  return { number: position + 1, href, canBeShown, source: canBeShown ? sourceOf() : undefined };
}

/** The images that a page carries inside itself, while there is room. */
export class ImageRoom {
  /** The default is for a comparison or a leaderboard, which is made whole in memory. */
  constructor(private bytesLeft = 5 * 1024 * 1024) {}

  sourceOf(url: string): string | undefined {
    if (url.length > this.bytesLeft) return undefined;
    this.bytesLeft -= url.length;
    return url;
  }

  /** Those of a row's images that the texts name. */
  picturesIn(texts: (string | undefined)[], urls: string[]): Picture[] {
    const labels = texts.flatMap((text = '') => [...text.matchAll(/\[image (\d+)\]/g)]);
    return [...new Set(labels.map(([, number]) => Number(number) - 1))].flatMap((position) => {
      const url = urls[position];
      return url === undefined ? [] : pictureOf(url, position, () => this.sourceOf(url));
    });
  }
}
