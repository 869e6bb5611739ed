export const MONITOR_STYLES = `
.health { border-left: 5px solid var(--tone); }
.health + form { margin-top: 16px; }
.health .facts { margin-top: 12px; }
.health .alerts li { margin-top: 10px; }
.monitor-overview .health { margin: 0 0 8px; }
.to-run {
  display: block; width: fit-content; max-width: 100%; margin-top: 6px; padding: 5px 10px; border-radius: 6px;
  background: var(--well); user-select: all; overflow-wrap: anywhere;
}
.choices { gap: 4px; }
.choices > .chip { color: inherit; padding-inline: 10px; }
.choices > [aria-current] { border-color: var(--accent); color: var(--accent); font-weight: 600; }
.choices > details { margin-left: 8px; }
.choices > details[open] { flex-basis: 100%; margin: 6px 0 0; }
.charts { display: grid; gap: 12px; grid-template-columns: minmax(0, 1fr); }
.charts header { display: flex; flex-wrap: wrap; gap: 0 8px; justify-content: space-between; align-items: baseline; }
.charts .point:hover rect { fill: color-mix(in srgb, var(--accent) 14%, transparent); }
.timeline svg { background: repeating-linear-gradient(135deg, var(--line) 0 2px, transparent 2px 7px); }
.timeline :is(.good, .neutral) { --block: color-mix(in srgb, var(--tone) 45%, var(--card)); }
.timeline .error { --block: #e39a1f; }
.timeline a rect { fill: var(--block, var(--tone)); shape-rendering: crispEdges; }
.timeline a:hover rect { fill: var(--text); }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; }
.legend span::before {
  content: ''; display: inline-block; width: 9px; height: 9px; margin-right: 5px; background: var(--block, var(--tone));
}
.gaps { list-style: none; padding: 0; }
.gaps li { margin-top: 10px; }
.cause { white-space: normal; min-width: 160px; overflow-wrap: anywhere; }
.traces { overflow: hidden; }
.trace { display: grid; grid-template-columns: 150px minmax(0, 1fr); border-top: 1px solid var(--line); }
.trace > time { padding: 10px 0 0 14px; font-size: 12.5px; color: var(--muted); white-space: nowrap; }
.trace > .row, .trace.heading { border-top: 0; }
.trace.heading > time { padding-top: 8px; }
@media (max-width: 720px) {
  .trace { display: block; padding-top: 8px; }
  .trace.heading { display: none; }
  .trace.heading + .trace { border-top: 0; }
}
`;
