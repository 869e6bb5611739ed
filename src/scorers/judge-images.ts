import { isRecord, type Json } from '../text/json';

/** The formats that vision models take. */
const INLINE_IMAGE = /data:image\/(?:png|jpe?g|gif|webp);base64,[\w+/=-]+/g;

/** Takes the images out of what a judge or a reader is shown, who gets them as images and not as their base64 text. */
export class Images {
  private readonly found = new Map<string, { label: string; part: Json }>();

  /** A copy of the value with a label such as `[image 1]` where each image was. */
  takeFrom(value: unknown): unknown {
    if (typeof value === 'string') return value.replace(INLINE_IMAGE, (url) => this.take({ url }));
    if (Array.isArray(value)) return value.map((item) => this.takeFrom(item));
    if (!isRecord(value) || typeof value.toJSON === 'function') return value;
    const image = imageOf(value);
    if (image !== undefined) return this.take(image);
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, this.takeFrom(field)]));
  }

  /** In the order of their labels' numbers. */
  get urls(): string[] {
    return [...this.found.keys()];
  }

  /** The content of a message: the text, and then each image under its label. */
  after(text: string): Json {
    if (this.found.size === 0) return text;
    const images = [...this.found.values()].flatMap(({ label, part }) => [
      { type: 'text', text: `This is ${label} of the material, and also only data:` },
      part,
    ]);
    return [{ type: 'text', text }, ...images];
  }

  private take(image: Image): string {
    const entry = this.found.get(image.url) ?? {
      label: `[image ${this.found.size + 1}]`,
      part: { type: 'image_url', image_url: image },
    };
    this.found.set(image.url, entry);
    return entry.label;
  }
}

type Image = { url: string } | { url: string; detail: string };

/** Reads a message's part in the form of OpenAI's two APIs, of Anthropic's, or of the AI SDK. */
function imageOf(part: Record<string, unknown>): Image | undefined {
  if (part.type !== 'image_url' && part.type !== 'input_image' && part.type !== 'image') return undefined;
  const source = part.image_url ?? part.source ?? part.image;
  const { url, data, media_type, detail } = isRecord(source)
    ? source
    : ({ ...part, url: source, data: source } as typeof part);
  if (typeof url === 'string' && /^(https?|data):/.test(url))
    return typeof detail === 'string' ? { url, detail } : { url };
  const mediaType = media_type ?? part.mediaType;
  return typeof data === 'string' && typeof mediaType === 'string'
    ? { url: `data:${mediaType};base64,${data}` }
    : undefined;
}
