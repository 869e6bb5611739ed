import { invalidInput } from '../errors/errors';
import { type Variant, variantsOf } from '../runs/variants';
import type { EvaluationInput } from '../steps/inputs';
import { hashJson } from '../text/json';
import { checkRunId, MAX_ID_LENGTH } from './start-run';

export interface VariantRequest {
  id: string;
  key: string;
  input: EvaluationInput;
  variant: Variant;
}

/** One ordinary run for each variant. Their ids follow from `id`, so the same id continues them all. */
export function variantRequests(id: string, input: EvaluationInput, matrix: unknown): VariantRequest[] {
  if (input.failedIn?.includes('@latest'))
    throw invalidInput(
      "With a matrix, --failed-in takes a run's id or a folder, since the latest run changes as variants end.",
    );
  if (input.stopEarly === true)
    throw invalidInput('Variants that stopped early could not be ranked. With a matrix, use --sample N.');
  return variantsOf(matrix, input.params).map((variant) => {
    const fits = checkRunId(id).length + variant.slug.length < MAX_ID_LENGTH;
    return {
      id: checkRunId(`${id}-${fits ? variant.slug : hashJson(variant.slug).slice(0, 10)}`),
      key: input.evaluation,
      input: { ...input, stopEarly: false, params: { ...input.params, ...variant.params } },
      variant,
    };
  });
}
