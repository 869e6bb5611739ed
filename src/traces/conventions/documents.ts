import { asText, isRecord, type Json } from '../../text/json';
import type { Retrieved } from './reading';
import { idOf, objectOf, parsed, REDACTED, unwrapped } from './values';

/** Reads what a retriever gave back: a list of texts or of documents, bare or under one key. */
export function readDocuments(attribute: Json | undefined): Retrieved[] | undefined {
  const list = unwrapped(parsed(attribute), 'documents', 'output', 'outputs', 'results');
  return Array.isArray(list) ? list.map(readDocument) : undefined;
}

/** Also knows LangChain's documents, and LlamaIndex's nodes. */
export function readDocument(document: Json): Retrieved {
  const outer = objectOf(document);
  const fields = objectOf(outer.kwargs ?? outer.node ?? outer);
  const text = isRecord(document)
    ? (fields.content ?? fields.text ?? fields.page_content ?? fields.pageContent)
    : document;
  return {
    id: idOf(fields.id) ?? idOf(fields.id_) ?? idOf(objectOf(parsed(fields.metadata)).id),
    text: text && text !== REDACTED ? asText(text) : undefined,
  };
}
