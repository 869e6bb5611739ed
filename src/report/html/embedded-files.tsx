import { ImageRoom } from '../../analysis/pictures';
import type { RunReader } from '../../runs/reader';
import type { EvidenceFile } from '../../runs/result';
import type { RowResult } from '../../runs/row-result';
import { toHtml } from './page';

const MAX_BYTES = 20 * 1024 * 1024;

/**
 * The evidence and images that a report carries inside itself. A browser will not download a file that lies beside a page on disk:
 * it opens it in the page's place, and runs its scripts.
 */
export class EmbeddedFiles {
  /** The index of a row that has the file, by the id of the file's element. */
  private readonly files = new Map<string, number>();
  private bytes = 0;
  readonly images = new ImageRoom(MAX_BYTES);

  /** Takes the file in, and gives its link. With no room left, there is none. */
  hrefOf({ index }: RowResult, file: EvidenceFile): string | undefined {
    const id = `file-${file.sha256}`;
    if (!this.files.has(id)) {
      if (this.bytes + file.bytes > MAX_BYTES) return undefined;
      this.bytes += file.bytes;
      this.files.set(id, index);
    }
    return `#${id}`;
  }

  async *render(run: RunReader): AsyncIterable<string> {
    const left = new Set(this.files.keys());
    for await (const row of run.rowsAt(this.files.values())) {
      for (const file of row.evidence ?? []) {
        const id = `file-${file.sha256}`;
        if (!left.delete(id)) continue;
        const content = Buffer.from(await run.readEvidence(row, file)).toString('base64');
        yield toHtml(
          <script type="application/octet-stream" id={id}>
            {content}
          </script>,
        );
      }
    }
  }
}
