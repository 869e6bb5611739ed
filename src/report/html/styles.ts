/** The style sheet that every page of the report and the dashboard has. A page may add its own. */
export const STYLES = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --well: #f3f4f7; --line: #e1e4ea; --text: #171b24; --muted: #5a6374;
  --accent: #4349d6; --good: #13743f; --bad: #bf2434; --warn: #9a5400; --mark: #ffe37a;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, 'Liberation Mono', monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1117; --card: #171b23; --well: #11141b; --line: #2a303c; --text: #e6e9ef; --muted: #9aa3b4;
    --accent: #9aa0ff; --good: #55cf8d; --bad: #ff8089; --warn: #f0b452; --mark: #6b5508;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  margin: 0; background: var(--page); color: var(--text); font-variant-numeric: tabular-nums;
  font: 14px/1.5 -apple-system, BlinkMacSystemFont, 'Segoe UI', Roboto, 'Liberation Sans', system-ui, sans-serif;
}
main, .top > div { max-width: 1180px; margin: 0 auto; padding: 28px 24px 56px; }
.top { background: var(--card); border-bottom: 1px solid var(--line); }
.top > div { display: flex; flex-wrap: wrap; gap: 4px 12px; padding-block: 12px; }
.top .brand { color: var(--text); font-weight: 700; }
.top .aside { margin-left: auto; }
h1, h2, h3, h4, p, ul, dl, dd, pre, figure { margin: 0; }
h1 { font-size: 26px; line-height: 1.25; letter-spacing: -0.01em; overflow-wrap: anywhere; }
h1 .badge { vertical-align: middle; letter-spacing: 0; }
h2 .muted { font-weight: 400; }
h2 { font-size: 16px; margin: 32px 0 10px; overflow-wrap: anywhere; }
h3 { font-size: 14px; overflow-wrap: anywhere; }
a { color: var(--accent); text-decoration: none; }
a:hover, p a { text-decoration: underline; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
code, pre { font: 12.5px/1.55 var(--mono); }
pre { white-space: pre-wrap; overflow-wrap: anywhere; }
.muted, dt, th { color: var(--muted); }
.small { font-size: 12.5px; }
.note { color: var(--muted); margin: 8px 0; overflow-wrap: anywhere; }
.unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); white-space: nowrap; }
.good, .passed, .improved { --tone: var(--good); }
.bad, .failed, .regressed { --tone: var(--bad); }
.error, .flaky { --tone: var(--warn); }
.open, .pending { --tone: var(--accent); }
.skipped, .unchanged, .neutral { --tone: var(--muted); }
.toned { color: var(--tone); }
.badge {
  padding: 1px 9px; border-radius: 99px; font-size: 12px; font-weight: 600; white-space: nowrap; color: var(--tone);
  display: inline-block; background: color-mix(in srgb, var(--tone) 11%, transparent);
}
.facts { display: flex; flex-wrap: wrap; gap: 2px 20px; margin-top: 6px; overflow-wrap: anywhere; }
.lines { white-space: pre-line; }
.facts div { display: flex; gap: 6px; }
.facts dt { flex: none; max-width: 50vw; }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 10px; min-width: 0; }
.padded { padding: 16px 18px; }
.verdict { margin-top: 18px; }
.verdict .title { font-size: 19px; font-weight: 700; color: var(--tone); }
.verdict ul { list-style: none; padding: 2px 0 0; overflow-wrap: anywhere; }
.verdict .failure { margin-top: 14px; max-height: 240px; overflow: auto; }
.next-step { margin-top: 14px; overflow-wrap: anywhere; }
.next-step code, .verdict .failure { background: var(--well); border-radius: 6px; padding: 4px 8px; }
.next-step code { display: inline-block; user-select: all; }
.causes { list-style: none; padding: 0; overflow-wrap: anywhere; }
.causes li { display: grid; grid-template-columns: minmax(0, 2fr) minmax(0, 3fr); gap: 2px 14px; padding: 9px 14px; align-items: baseline; }
.causes li + li { border-top: 1px solid var(--line); }
.causes p { display: flex; gap: 10px; }
.causes a { flex: none; min-width: 62px; }
.stats { display: flex; flex-wrap: wrap; gap: 10px 36px; margin-top: 14px; }
.stats dt { font-size: 12.5px; }
.stats dd { font-size: 20px; font-weight: 600; line-height: 1.3; }
.stats .apart { margin-left: auto; }
.stats a { color: inherit; }
svg { display: block; overflow: visible; }
svg text { fill: var(--muted); font-size: 11px; }
svg .fill { fill: var(--tone, var(--accent)); }
svg .band { fill: var(--tone, var(--accent)); opacity: 0.16; }
svg .stroke { stroke: var(--tone, var(--accent)); stroke-width: 2; fill: none; stroke-linecap: round; stroke-linejoin: round; }
svg .axis { stroke: var(--line); }
svg .zero { stroke: var(--muted); stroke-dasharray: 2 2; }
.plotted { display: flex; gap: 10px; align-items: center; }
.plotted svg { flex: none; }
.split { display: flex; gap: 2px; height: 8px; margin-top: 14px; border-radius: 4px; overflow: hidden; }
.split span { background: var(--tone); min-width: 3px; }
.grid { display: grid; gap: 12px; grid-template-columns: repeat(auto-fit, minmax(min(250px, 100%), 1fr)); }
.grid.medium { grid-template-columns: repeat(auto-fit, minmax(min(320px, 100%), 1fr)); }
.grid.wide { grid-template-columns: repeat(auto-fit, minmax(min(400px, 100%), 1fr)); }
.grid > :only-child { max-width: 560px; }
.grid header { display: flex; gap: 8px; justify-content: space-between; align-items: baseline; }
.figure { font-size: 26px; font-weight: 650; margin-right: 6px; }
.chart { margin: 10px 0 6px; }
.scroll { overflow-x: auto; position: relative; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 9px 14px; text-align: left; white-space: nowrap; }
th { font-size: 12.5px; font-weight: 500; }
tbody tr { border-top: 1px solid var(--line); }
.number { text-align: right; }
td.wrap { white-space: normal; overflow-wrap: anywhere; min-width: 240px; }
.runs td { padding-block: 7px; }
.runs td.wrap { width: 34%; }
.runs .split { height: 3px; gap: 1px; margin: 2px 0 0 auto; width: 84px; }
.runs .links a + a { margin-left: 8px; }
.controls { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; margin: 10px 0; }
.controls [type='search'] { flex: 1 1 200px; }
input, select, button, textarea {
  font: inherit; color: inherit; background: var(--card); border: 1px solid var(--line); border-radius: 8px;
  padding: 6px 12px; max-width: 100%;
}
::placeholder { color: var(--muted); }
button, summary, .chip { cursor: pointer; }
button[aria-disabled='true'] { opacity: 0.45; cursor: default; }
fieldset { display: flex; flex-wrap: wrap; gap: 4px; border: 0; margin: 0; padding: 0; }
.chip { padding: 6px 12px; border: 1px solid var(--line); border-radius: 8px; background: var(--card); position: relative; }
.chip input { position: absolute; inset: 0; width: 100%; height: 100%; margin: 0; opacity: 0; cursor: inherit; }
.chip:has(:checked) { border-color: var(--accent); color: var(--accent); background: color-mix(in srgb, var(--accent) 9%, var(--card)); }
.chip:has(:focus-visible) { outline: 2px solid var(--accent); outline-offset: 2px; }
.pager { justify-content: flex-end; }
.pager p { margin-right: auto; }
#row-count { margin-left: auto; }
#rows { scroll-margin-top: 12px; min-height: 70vh; }
#row-list[aria-busy] { opacity: 0.55; transition: opacity 0.15s 0.3s; }
#row-list:not(:empty) + #no-rows { display: none; }
mark { background: var(--mark); color: var(--text); border-radius: 2px; }
ins, del { border-radius: 2px; background: color-mix(in srgb, var(--tone) 20%, transparent); text-decoration: none; }
/* Neither green nor red, since either output may be the right one. */
ins { --tone: var(--accent); }
del { --tone: var(--warn); }
.row { border-top: 1px solid var(--line); scroll-margin-top: 12px; }
.row > summary, .columns {
  display: grid; gap: 14px; align-items: center; padding: 8px 14px;
  grid-template-columns: 10px 74px minmax(0, 0.6fr) minmax(0, 1.7fr) minmax(0, 1.7fr) minmax(0, 1.3fr);
}
.card:has(> .columns) { overflow: hidden; }
.columns { color: var(--muted); font-size: 12.5px; }
.row > summary::-webkit-details-marker { display: none; }
.row > summary::before, .columns::before { content: ''; width: 6px; height: 6px; }
.row > summary::before { border: solid var(--muted); border-width: 0 1.5px 1.5px 0; rotate: -45deg; }
.row[open] > summary::before { rotate: 45deg; }
.row > summary:hover { background: var(--well); }
.row > summary:focus-visible { outline-offset: -2px; }
.row > summary > * { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.row > summary > .found { grid-column: 4 / -1; margin-top: -12px; font-size: 12.5px; color: var(--muted); }
.found b { margin-right: 8px; font-weight: 600; }
.marks > span { color: var(--tone); margin-right: 10px; font-size: 12.5px; }
.detail { display: grid; gap: 12px; padding: 6px 18px 18px 38px; grid-template-columns: minmax(0, 1fr); }
.card > .detail { padding: 18px; }
.detail h4 { font-size: 12px; font-weight: 600; color: var(--muted); margin-bottom: 3px; }
.detail pre { background: var(--well); border-radius: 6px; padding: 9px 12px; max-height: 380px; overflow: auto; position: relative; }
.detail ul { list-style: none; padding: 0; overflow-wrap: anywhere; }
.detail li { padding: 2px 0; white-space: pre-wrap; }
.detail li bdi { margin-left: 4px; }
.detail li .badge { min-width: 58px; text-align: center; margin-right: 4px; }
.turns, .documents { list-style: none; margin: 0; padding: 0; display: grid; gap: 6px; container-type: inline-size; }
.detail :is(.turns, .documents) > li { display: flex; gap: 0 10px; padding: 0; white-space: normal; min-width: 0; }
.who { flex: 0 0 62px; padding-top: 8px; font-size: 12px; color: var(--muted); text-align: right; overflow-wrap: anywhere; }
.who + * { min-width: 0; }
.detail .turn > pre { font: inherit; max-width: 820px; padding: 7px 12px; border-radius: 3px 12px 12px; }
.detail [data-role='user'] > pre { background: color-mix(in srgb, var(--accent) 12%, var(--card)); }
.detail :is([data-role='system'], [data-role='developer']) > pre {
  background: none; border: 1px dashed var(--line); color: var(--muted); max-height: 160px;
}
.call { flex: 0 1 820px; padding: 7px 12px; border: 1px solid var(--line); border-left: 3px solid var(--muted); border-radius: 3px 8px 8px 3px; }
.call.bad { border-left-color: var(--bad); }
.call header { display: flex; gap: 8px; align-items: baseline; font-size: 12.5px; margin-bottom: 2px; }
.call header .muted { margin-left: auto; white-space: nowrap; }
.detail :is(.call, .documents) bdi { margin: 0; font: 600 12.5px/1.55 var(--mono); overflow-wrap: anywhere; }
.call dl > div { display: flex; gap: 0 10px; font-size: 12.5px; }
.call dl > div + div { margin-top: 3px; }
.call dt { flex: 0 0 66px; }
.call dd { flex: 1; min-width: 0; }
.detail .call pre { background: none; padding: 0; border-radius: 0; max-height: 200px; }
.documents > li > div { flex: 1; background: var(--well); border-radius: 6px; padding: 7px 12px; }
.detail .documents pre { padding: 0; max-height: 160px; }
.more { color: var(--muted); font-size: 12.5px; }
summary.more { color: var(--accent); }
ol > .more { justify-content: center; }
.pictures { display: flex; flex-wrap: wrap; gap: 6px 12px; align-items: end; font-size: 12px; color: var(--muted); }
.pictures img { display: block; max-width: 100%; max-height: 280px; min-width: 24px; border: 1px solid var(--line); border-radius: 6px; }
@container (max-width: 440px) {
  .detail :is(.turns, .documents) > li, .call dl > div { display: block; }
  .who { display: block; padding: 0 0 2px; text-align: left; }
}
.beside { display: grid; gap: 12px; grid-template-columns: repeat(auto-fit, minmax(min(240px, 100%), 1fr)); }
.trials { display: grid; gap: 12px; grid-template-columns: repeat(auto-fit, minmax(min(300px, 100%), 1fr)); }
.trials > .detail { padding: 12px 14px; align-content: start; }
.group { margin-top: 14px; }
.group > summary { font-weight: 600; padding: 4px 0; }
.group > .card { margin-top: 6px; }
article + article { margin-top: 56px; }
.empty { padding: 28px; text-align: center; color: var(--muted); }
@media (max-width: 720px) {
  main, .top > div { padding-inline: 14px; }
  .stats { gap: 10px 24px; }
  .stats .apart { margin-left: 0; }
  th, td { padding-inline: 8px; }
  td.wrap { min-width: 130px; }
  .causes li { grid-template-columns: minmax(0, 1fr); }
  .causes a { min-width: 0; }
  .controls select { flex: 1 1 140px; min-width: 0; }
  .controls [type='search'] { flex-basis: 100%; }
  /* Each line of the table wraps, and a cell is named by its data-name. */
  .stacked table, .stacked tbody { display: block; }
  .stacked thead { display: none; }
  .stacked tr { display: flex; flex-wrap: wrap; gap: 4px 14px; padding: 10px 14px; align-items: baseline; }
  .stacked tbody tr:first-child { border-top: 0; }
  .stacked td { padding: 0; white-space: normal; overflow-wrap: anywhere; text-align: left; }
  .stacked tr > td:first-child, .stacked .own-line { flex-basis: 100%; }
  .stacked .own-line { display: flex; flex-wrap: wrap; gap: 0 10px; align-items: center; }
  .stacked td[data-name]::before { content: attr(data-name) ' '; color: var(--muted); font-size: 12.5px; }
  .runs .split { display: none; }
  .row > summary > .found { margin-top: 0; }
  .columns { display: none; }
  .columns + .row, .columns + div > .row:first-child { border-top: 0; }
  .row > summary { grid-template-columns: 10px 74px minmax(0, 1fr); gap: 2px 10px; }
  .row > summary > :nth-child(n + 3) { grid-column: 2 / -1; }
  .detail { padding-inline: 14px; }
}
`;
