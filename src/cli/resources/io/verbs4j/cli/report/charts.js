'use strict';
(() => {
  const { results: rows = [], changes, settings } = JSON.parse(document.getElementById('verbs4j-report').textContent);
  const FONT = '12px system-ui, sans-serif';
  const HEIGHT = 300;
  const TRIP = ['read', 'atomic'].includes(rows[0]?.op) ? 'A whole round trip' : 'Half a round trip';
  const PERCENTILES = [['p50', 'p50_us'], ['p99', 'p99_us'], ['p99.9', 'p999_us'], ['max', 'max_us']];

  const colour = name => () => getComputedStyle(document.body).getPropertyValue(`--${name}`);
  const number = value => value.toLocaleString('en', { maximumSignificantDigits: 4 });
  const withUnit = unit => (plot, value) => (value == null ? '–' : `${number(value)} ${unit}`);
  const best = (field, sign) => rows.reduce((a, b) => (sign * b[field] > sign * a[field] ? b : a));

  function size(bytes) {
    const step = bytes >= 1024 ? Math.min(3, Math.floor(Math.log2(bytes) / 10)) : 0;
    return `${number(bytes / 1024 ** step)} ${['B', 'KiB', 'MiB', 'GiB'][step]}`;
  }

  function add(parent, tag, text = '') {
    return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
  }

  function figure(label, text) {
    const card = add(document.getElementById('headlines'), 'section');
    add(card, 'small', label);
    add(card, 'strong', text);
  }

  const headline = (label, row, field, unit) => figure(`${label} at ${size(row.bytes)}`, `${number(row[field])} ${unit}`);
  const distinct = values => [...new Set(values)];

  function card(title, note) {
    const section = add(document.getElementById('charts'), 'section');
    const heading = add(section, 'h2', title);
    add(section, 'small', note);
    return { heading, box: add(section, 'div') };
  }

  // The x values are places in a list of names: sizes double, so even steps are a logarithmic scale.
  function plot(box, { category, names, unit, series, logarithmic = false, bars = false }) {
    const axis = { stroke: colour('muted'), font: FONT, grid: { stroke: colour('line'), width: 1 }, ticks: { show: false } };
    const places = names.map((name, place) => place);
    const chart = new uPlot({
      width: box.clientWidth,
      height: HEIGHT,
      padding: [12, 16, 0, 0],
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { time: false, range: [-0.5, names.length - 0.5] },
        y: logarithmic ? { distr: 3 } : { range: (plot, min, max) => [0, max * 1.08 || 1] },
      },
      axes: [
        {
          ...axis,
          size: 32,
          grid: { ...axis.grid, show: !bars },
          splits: plot => places.filter(place => place % Math.ceil(names.length * 75 / plot.width) === 0),
          values: (plot, splits) => splits.map(place => names[place]),
        },
        {
          ...axis,
          size: 60,
          label: unit,
          labelFont: FONT,
          labelSize: 18,
          ...(logarithmic && { grid: { ...axis.grid, filter: (plot, splits) => splits.map(decade) } }),
          values: (plot, splits) => splits.map(value => (value == null ? '' : number(value))),
        },
      ],
      series: [
        { label: category, value: (plot, place) => names[place] ?? '–' },
        ...series.map(([label], index) => ({
          label,
          value: withUnit(unit),
          stroke: colour(`series-${index}`),
          width: 2,
          points: { show: !bars, size: 5, fill: colour(`series-${index}`) },
          ...(bars && { paths: uPlot.paths.bars({ size: [0.5, 90] }), fill: colour(`series-${index}`) }),
        })),
      ],
    }, [places, ...series.map(([, values]) => values.map(value => (logarithmic && !(value > 0) ? null : value)))], box);
    new ResizeObserver(() => chart.setSize({ width: box.clientWidth, height: HEIGHT })).observe(box);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => chart.redraw());
    return chart;
  }

  const decade = value => (Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9 ? value : null);

  function bySize(title, note, unit, series, logarithmic) {
    const { box } = card(title, note);
    const bars = rows.length === 1;
    return () => plot(box, {
      category: 'Size',
      names: rows.map(row => size(row.bytes)),
      unit,
      series: series.map(([label, value]) => [label, rows.map(value)]),
      logarithmic,
      bars,
    });
  }

  function percentiles() {
    const { heading, box } = card('Latency percentiles', TRIP);
    const values = row => PERCENTILES.map(([, field]) => row[field]);
    const choice = add(heading, 'select');
    choice.ariaLabel = 'Message size';
    rows.forEach(row => add(choice, 'option', size(row.bytes)));
    return () => {
      const names = PERCENTILES.map(([name]) => name);
      const chart = plot(box, { category: 'Percentile', names, unit: 'µs', series: [['Latency', values(rows[0])]], bars: true });
      choice.onchange = () => chart.setData([chart.data[0], values(rows[choice.selectedIndex])]);
    };
  }

  function latency() {
    const row = best('p50_us', -1);
    headline('Median latency', row, 'p50_us', 'µs');
    headline('99th percentile', row, 'p99_us', 'µs');
    headline('Mean', row, 'mean_us', 'µs');
    if (rows.length === 1) return [percentiles()];
    const lines = [...PERCENTILES, ['mean', 'mean_us']].map(([label, field]) => [label, each => each[field]]);
    const rate = each => each.bytes / each.mean_us * 1e6 / 2 ** 20;
    return [
      bySize('Latency by size', TRIP, 'µs', lines, true),
      percentiles(),
      bySize('Bandwidth by size', 'Size over mean latency, with one message in flight', 'MiB/s', [['Bandwidth', rate]]),
    ];
  }

  function bandwidth() {
    const label = rows.length > 1 ? name => `Highest ${name.toLowerCase()}` : name => name;
    const [field, unit] = settings.report_gbits ? ['gbit_per_s', 'Gbit/s'] : ['mib_per_s', 'MiB/s'];
    headline(label('Bandwidth'), best(field, 1), field, unit);
    headline(label('Message rate'), best('mpps', 1), 'mpps', 'million/s');
    return [
      bySize('Bandwidth by size', 'From the first post to the last completion', unit, [['Bandwidth', row => row[field]]]),
      bySize('Message rate by size', 'Millions of messages a second', 'million/s', [['Rate', row => row.mpps]]),
    ];
  }

  // The colour runs from the fastest pair to the slowest, but over at least a factor of two, so that noise stays pale.
  function heatMap(pairs) {
    const { box } = card(`Median latency between ranks at ${size(pairs[0].bytes)}, µs`, `${TRIP}. Darker is slower; × has no result.`);
    box.className = 'scroll';
    const byPair = new Map(pairs.flatMap(row => [[`${row.rank} ${row.peer_rank}`, row], [`${row.peer_rank} ${row.rank}`, row]]));
    const hosts = new Map(pairs.flatMap(row => [[row.rank, row.host], [row.peer_rank, row.peer]]));
    const times = pairs.map(row => row.p50_us).sort((a, b) => a - b);
    const range = Math.log(Math.max(2, times.at(-1) / times[0]));
    const ranks = [...Array(settings.mesh_ranks).keys()];
    const table = Object.assign(add(box, 'table'), { className: ranks.length > 16 ? 'heat dense' : 'heat' });
    const head = add(table, 'tr');
    ['', ...ranks].forEach(rank => add(head, 'th', rank));
    for (const rank of ranks) {
      const line = add(table, 'tr');
      add(line, 'th', `${hosts.get(rank) ?? ''} ${rank}`);
      for (const peer of ranks) {
        const row = byPair.get(`${rank} ${peer}`);
        const cell = add(line, 'td', row ? row.p50_us.toLocaleString('en', { maximumSignificantDigits: 3 }) : rank === peer ? '' : '×');
        if (!row) continue;
        const heat = Math.log(row.p50_us / times[0]) / range;
        cell.style.background = `hsl(${48 - 48 * heat} 85% ${88 - 52 * heat}%)`;
        cell.style.color = heat > 0.7 ? '#fff' : '#1c2330';
        cell.title = `${row.host} (${row.rank}) and ${row.peer} (${row.peer_rank}): ${number(row.p50_us)} µs`;
      }
    }
  }

  function mesh() {
    const bySizes = distinct(rows.map(row => row.bytes)).map(bytes => rows.filter(row => row.bytes === bytes));
    const sorted = [...bySizes[0]].sort((a, b) => a.p50_us - b.p50_us);
    const pair = row => `ranks ${row.rank} and ${row.peer_rank}`;
    headline(`Fastest pair, ${pair(sorted[0])},`, sorted[0], 'p50_us', 'µs');
    headline('Median pair', sorted[(sorted.length - 1) >> 1], 'p50_us', 'µs');
    headline(`Slowest pair, ${pair(sorted.at(-1))},`, sorted.at(-1), 'p50_us', 'µs');
    bySizes.forEach(heatMap);
    return [];
  }

  function comparison() {
    const worse = change => ['worse', 'over the limit'].includes(change.verdict);
    for (const [label, some] of [['Largest loss', changes.filter(worse)], ['Largest gain', changes.filter(change => change.verdict === 'better')]]) {
      const [most] = some.sort((a, b) => Math.abs(b.change_percent) - Math.abs(a.change_percent));
      figure(most ? `${label}: ${most.measure} at ${size(most.bytes)}` : label, most ? `${number(Math.abs(most.change_percent))}%` : 'none');
    }
    document.querySelectorAll('tbody tr').forEach((line, place) => { line.className = changes[place].verdict.split(' ')[0]; });
    return distinct(changes.map(change => change.measure)).map(measure => {
      const own = changes.filter(change => change.measure === measure);
      const latency = measure.endsWith('_us');
      const { box } = card(measure, latency ? 'Lower is better' : 'Higher is better');
      const unit = latency ? 'µs' : { mib_per_s: 'MiB/s', gbit_per_s: 'Gbit/s', mpps: 'million/s' }[measure];
      const names = own.map(change => `${size(change.bytes)} ${change.test ?? ''}`);
      const chart = own.length === 1
        ? { category: 'Run', names: ['Old', 'New'], series: [[names[0], [own[0].old, own[0].new]]], bars: true }
        : { category: 'Size', names, series: [['Old', own.map(change => change.old)], ['New', own.map(change => change.new)]], logarithmic: latency };
      return () => plot(box, { ...chart, unit });
    });
  }

  const kind = changes ? comparison : settings.mesh_ranks ? mesh : 'p50_us' in (rows[0] ?? {}) ? latency : bandwidth;
  // Every card must be in the grid before any chart measures its own.
  if (changes || rows.length > 0) kind().forEach(draw => draw());
})();
