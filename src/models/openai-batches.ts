// OpenAI's Files and Batches APIs, which Azure, Groq and other servers of Chat Completions copy.
import { Readable } from 'node:stream';
import { z } from 'zod';
import { UpstreamError } from '../errors/errors';
import { readErrorBody } from '../http/error-body';
import { download, exchange, type HttpRequest } from '../http/http';
import { excerpt, httpError } from '../http/http-error';
import { asText, parseJson } from '../text/json';
import { LineSplitter } from '../text/split-text';
import { chatError, fromChatResponse, toChatBody } from './chat-completions';
import type { BatchApi, BatchDraft, BatchResult, BatchStatus, Model } from './model';
import { serviceOf } from './service';

const ENDPOINT = '/v1/chat/completions';
const KEY_FIELD = 'temporal_evals_batch';
/** For a file whose id was lost with its upload's reply. Azure takes no shorter time. */
const FILE_SECONDS = 14 * 24 * 3600;

const batch = z.object({
  id: z.string(),
  status: z.string(),
  created_at: z.number().nullish(),
  metadata: z.record(z.string(), z.unknown()).nullish(),
  output_file_id: z.string().nullish(),
  error_file_id: z.string().nullish(),
  request_counts: z.object({ completed: z.number().nullish(), failed: z.number().nullish() }).nullish(),
  errors: z
    .object({
      data: z
        .array(z.object({ code: z.string().nullish(), message: z.string().nullish(), line: z.number().nullish() }))
        .nullish(),
    })
    .nullish(),
});
const page = z.object({ data: z.array(batch), has_more: z.boolean().nullish() });
const resultLine = z.object({
  custom_id: z.string(),
  response: z.object({ status_code: z.number(), body: z.unknown() }).nullish(),
  error: z.looseObject({ code: z.unknown().optional() }).nullish(),
});

const STATES: Record<string, BatchStatus['state']> = {
  validating: 'validating',
  completed: 'completed',
  failed: 'failed',
  expired: 'expired',
  cancelled: 'cancelled',
};

/** @param service Its `url` is that of `/chat/completions`. */
export function openaiBatches(model: Model, service: Pick<HttpRequest, 'url' | 'headers' | 'dispatcher'>): BatchApi {
  const { host } = service.url;

  function requestTo(method: HttpRequest['method'], path: string[], signal: AbortSignal): HttpRequest {
    const url = new URL(service.url);
    // Azure has its files and batches beside its deployments.
    const base = url.pathname.replace(/(\/deployments\/[^/]+)?\/chat\/completions$/, '');
    url.pathname = [base, ...path.map(encodeURIComponent)].join('/');
    return { ...service, method, url, signal };
  }

  async function send<Schema extends z.ZodType>(request: HttpRequest, schema: Schema): Promise<z.output<Schema>> {
    const response = await exchange(request);
    if (response.status >= 300) throw httpError(response);
    const parsed = schema.safeParse(parseJson(response.text));
    if (parsed.success) return parsed.data;
    const message = `${host} did not answer as a batch API does. It sent: ${excerpt(response.text)}`;
    throw new UpstreamError(message, { status: 502, code: 'unreadable_reply', host });
  }

  const read = (id: string, signal: AbortSignal) => send(requestTo('GET', ['batches', id], signal), batch);

  async function resultFiles(id: string, signal: AbortSignal): Promise<string[]> {
    const { output_file_id, error_file_id } = await read(id, signal);
    return [output_file_id, error_file_id].flatMap((file) => file || []);
  }

  return {
    // The limit is 200 MB, with what each line has around its body.
    limits: { requests: 50_000, bytes: 180_000_000 },
    encode: (question) => ({ body: toChatBody(model, question) }),

    async upload(draft, signal) {
      const request = requestTo('POST', ['files'], signal);
      const boundary = `temporal-evals-${draft.key}`;
      const headers = { ...request.headers, 'content-type': `multipart/form-data; boundary=${boundary}` };
      const body = Readable.from(formOf(draft, boundary, serviceOf(model) === 'openai'), { objectMode: false });
      return (await send({ ...request, headers, body }, z.object({ id: z.string() }))).id;
    },

    async create({ key, fileId }, signal) {
      const fields = { input_file_id: fileId, endpoint: ENDPOINT, completion_window: '24h' };
      const body = JSON.stringify({ ...fields, metadata: { [KEY_FIELD]: key } });
      return { id: (await send({ ...requestTo('POST', ['batches'], signal), body }, batch)).id };
    },

    async find({ key, since }, signal) {
      const request = requestTo('GET', ['batches'], signal);
      request.url.searchParams.set('limit', '100');
      for (;;) {
        const { data, has_more } = await send(request, page);
        const found = data.find(({ metadata }) => metadata?.[KEY_FIELD] === key);
        if (found !== undefined) return { id: found.id };
        const last = data.at(-1);
        if (!has_more || last === undefined || (last.created_at ?? Infinity) * 1000 < since) return 'absent';
        request.url.searchParams.set('after', last.id);
      }
    },

    async status(id, signal) {
      const { status, request_counts: counts, errors } = await read(id, signal);
      const [first] = errors?.data ?? [];
      return {
        state: STATES[status] ?? 'running',
        finished: (counts?.completed ?? 0) + (counts?.failed ?? 0),
        error: first && { code: first.code ?? undefined, message: first.message ?? '', line: first.line ?? undefined },
      };
    },

    async *results(id, signal) {
      for (const file of await resultFiles(id, signal)) {
        const lines = new LineSplitter();
        for await (const piece of download(requestTo('GET', ['files', file, 'content'], signal)))
          for (const { text } of lines.push(piece)) yield* readResult(text, host);
        for (const { text } of lines.end()) yield* readResult(text, host);
      }
    },

    async cancel(id, signal) {
      await send({ ...requestTo('POST', ['batches', id, 'cancel'], signal), body: '{}' }, z.unknown());
    },

    async deleteFiles({ id, fileId }, signal) {
      for (const file of [fileId ?? [], id === undefined ? [] : await resultFiles(id, signal)].flat()) {
        const response = await exchange(requestTo('DELETE', ['files', file], signal));
        if (response.status >= 300 && response.status !== 404) throw httpError(response);
      }
    },
  };
}

/** `FormData` would hold the whole file in memory. No line of JSON can be taken for a boundary. */
async function* formOf({ key, requests }: BatchDraft, boundary: string, expires: boolean): AsyncIterable<string> {
  const opening = (name: string): string => `--${boundary}\r\nContent-Disposition: form-data; name="${name}"`;
  const expiry = { 'expires_after[anchor]': 'created_at', 'expires_after[seconds]': String(FILE_SECONDS) };
  for (const [name, value] of Object.entries({ purpose: 'batch', ...(expires && expiry) }))
    yield `${opening(name)}\r\n\r\n${value}\r\n`;
  yield `${opening('file')}; filename="temporal-evals-${key}.jsonl"\r\nContent-Type: application/jsonl\r\n\r\n`;
  for await (const { id, body } of requests())
    yield `{"custom_id":"${id}","method":"POST","url":"${ENDPOINT}","body":${body}}\n`;
  yield `\r\n--${boundary}--\r\n`;
}

/** Gives nothing for a line that names no request. Its request is then found to have no result. */
function readResult(text: string, host: string): BatchResult[] {
  const { data } = resultLine.safeParse(parseJson(text));
  if (data === undefined) return [];
  const { custom_id: id, response, error } = data;
  if (error?.code === 'batch_expired') return [{ id, unsent: 'expired' }];
  if (error?.code === 'batch_cancelled') return [{ id, unsent: 'cancelled' }];
  if (!response) return [{ id, error: errorOfResult(error, host) }];
  const answer = { host, status: response.status_code, headers: {}, text: asText(response.body ?? error) };
  if (answer.status >= 300) return [{ id, error: chatError(answer) }];
  try {
    return [{ id, reply: fromChatResponse(answer) }];
  } catch (thrown) {
    return [{ id, error: thrown }];
  }
}

/** The error for a request of a batch that failed with no HTTP status. One of an unknown kind is not retried. */
export function errorOfResult(error: unknown, host: string): UpstreamError {
  const text = JSON.stringify({ error });
  const { status } = readErrorBody(text);
  const isTransient = /"(code|type)":"\w*(server_error|api_error|overloaded|internal|timeout|unavailable)/i.test(text);
  return httpError({ host, status: status ?? (isTransient ? 500 : 400), headers: {}, text });
}
