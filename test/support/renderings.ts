import { comparisonText as textOf } from '../../src/cli/text/comparison';
import { comparisonView } from '../../src/report/views/comparison';

/** A comparison as the terminal shows it. */
export const comparisonText = (comparison, changes?) => textOf(comparisonView(comparison, changes));
