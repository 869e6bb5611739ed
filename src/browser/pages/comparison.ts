import { linkChangedRows } from '../changed-rows';
import { revealMarks } from '../marks';

revealMarks();
linkChangedRows('open');
