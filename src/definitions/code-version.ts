import { hash } from 'node:crypto';
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename } from 'node:path';
import { isProjectFile, noteSourceFile } from '../project-files/source-files';
import { scoreSlot, TASK_SLOT } from '../runs/result';
import { hashJson } from '../text/json';
import type { Definition } from './definition';

/** The version of the code behind a task's or a scorer's slot: the user's own `version`, its files, or its own text. */
export function codeVersionOf(definition: Definition, slot: string): string {
  if (definition.version !== undefined) return definition.version;
  if (definition.kind === 'evaluation' && definition.filesHash !== undefined) return definition.filesHash;
  if (slot !== TASK_SLOT || definition.kind !== 'evaluation')
    return hashJson(definition.scorers.find((scorer) => scoreSlot(scorer) === slot)?.source);
  const tools = Object.values(definition.tools).map((tool): unknown => Reflect.get(tool, 'execute'));
  return hashJson([definition.task, ...tools].map(String));
}

const MODULE = /\.[cm]?[jt]sx?$/;
/** It may also match in a comment, which only makes one more file count. A worker's `workflowsPath` is only resolved. */
const IMPORT = /\b(?:from|import|require|(?:require|meta)\.resolve|new URL)\s*(?:\(\s*)?['"`]([^'"`\s]+)['"`]/g;

interface ProjectFile {
  hash: string;
  imports: string[];
}

/**
 * Which of the project's files depend on which. Imports are read from the text, since a module that two definitions share
 * loads only once, and one that a task imports has not loaded yet.
 */
export class ProjectFiles {
  private readonly files = new Map<string, ProjectFile | undefined>();
  private readonly opened = new Map<string, Set<string>>();

  /** @param resolveImport Gives the file that an import in `parent` names, if there is one. */
  constructor(private readonly resolveImport: (name: string, parent: string) => string | undefined) {}

  /** Adds what the module's text does not tell: a file that it read, or loaded under a computed name. */
  add(module: string, path: string): void {
    noteSourceFile(path);
    const key = existsSync(module) ? realpathSync(module) : module;
    this.opened.set(key, (this.opened.get(key) ?? new Set<string>()).add(path));
  }

  /** A hash of the file and all that it depends on. It is the same wherever the project is checked out. */
  hashOf(entryFile: string): string {
    const hashes = new Set<string>();
    const paths = new Set([realpathSync(entryFile)]);
    for (const path of paths) {
      if (!this.files.has(path)) this.files.set(path, this.read(path));
      const file = this.files.get(path);
      if (file === undefined) continue;
      hashes.add(`${basename(path)} ${file.hash}`);
      for (const next of [...file.imports, ...(this.opened.get(path) ?? [])]) paths.add(next);
    }
    return hashJson([...hashes].sort()).slice(0, 16);
  }

  private read(path: string): ProjectFile | undefined {
    const stats = statSync(path, { throwIfNoEntry: false });
    // Pipes and the kernel's own files have no size, and differ at each read.
    if (!stats?.isFile() || stats.size === 0) return undefined;
    noteSourceFile(path);
    const content = readFileSync(path);
    const names = MODULE.test(path) ? [...content.toString().matchAll(IMPORT)].map(([, name = '']) => name) : [];
    const imports = [...new Set(names)].flatMap((name) =>
      isBuiltin(name) ? [] : (this.resolveImport(name, path) ?? []),
    );
    return { hash: hash('sha256', content), imports: imports.filter(isProjectFile) };
  }
}
