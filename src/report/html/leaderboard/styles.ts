export const LEADERBOARD_STYLES = `
.best { --tone: var(--good); }
.tied { --tone: var(--accent); }
.behind { --tone: var(--muted); }
.run-name { display: inline-flex; gap: 8px; align-items: baseline; overflow-wrap: anywhere; }
.disc {
  flex: none; display: inline-block; min-width: 20px; padding: 0 4px; border-radius: 10px; text-align: center;
  font-size: 11px; font-weight: 700; line-height: 20px; background: var(--line); color: var(--text);
}
.discs .disc { margin-right: 3px; }
/* Filled and hollow, so that colour is not the only sign. */
.disc.passed { background: var(--tone); color: var(--card); }
.disc.failed { background: none; color: var(--tone); box-shadow: inset 0 0 0 1px var(--tone); }
.disc.absent { background: none; color: var(--muted); }
.findings { margin-top: 18px; }
.findings h3 { font-size: 16px; }
.findings > :only-child { max-width: none; }
.findings dl { display: grid; gap: 12px 24px; margin-top: 8px; }
.findings > :only-child dl { grid-template-columns: repeat(auto-fit, minmax(min(260px, 100%), 1fr)); }
.findings dt { font-size: 12.5px; font-weight: 600; color: var(--tone, var(--muted)); margin-bottom: 3px; }
.findings dd { display: grid; gap: 3px; }
.findings .best bdi { font-weight: 600; }
.board td { padding-block: 7px; }
.board .note { margin-block: 6px 0; }
.score > div { display: grid; grid-template-columns: 64px auto; gap: 0 8px; align-items: center; }
.score b { font-weight: 500; }
.score .small { grid-column: 1 / -1; }
.score.best, .score.tied { background: color-mix(in srgb, var(--tone) 8%, transparent); }
.score.best b, .score.tied b { color: var(--tone); font-weight: 700; }
.trade-offs { gap: 20px 28px; }
.trade-offs > :only-child { max-width: none; }
.trade-offs figure { padding: 0 16px 0 40px; }
.trade-offs h3 { margin: 0 0 18px -40px; }
.trade-offs figcaption { text-align: center; }
.trade-offs .stroke { opacity: 0.55; }
.frontier { stroke: var(--muted); stroke-dasharray: 4 4; }
.point circle { stroke: var(--card); stroke-width: 1.5; }
.point text { fill: var(--card); font-weight: 700; }
.legend {
  display: grid; gap: 4px 20px; grid-template-columns: repeat(auto-fill, minmax(min(280px, 100%), 1fr));
  margin-top: 14px; padding-top: 14px; border-top: 1px solid var(--line);
}
.against > div, .against > section { margin: 6px 0 0 16px; }
.against h2 { font-size: 14px; margin: 16px 0 0; }
.trials > .answer { gap: 6px; border-left: 3px solid var(--tone); overflow-wrap: anywhere; }
.answer h3 { display: flex; gap: 8px; justify-content: space-between; align-items: baseline; }
@media (max-width: 720px) {
  .board.stacked td.score { flex-basis: 100%; display: flex; gap: 8px; align-items: baseline; margin-inline: -6px; padding: 2px 6px; border-radius: 6px; }
  .board.stacked td.score::before { flex: 1; }
  .score > div { display: flex; }
  .score b { min-width: 58px; }
  .score .small { min-width: 92px; text-align: right; }
  .score svg { display: none; }
}
`;
