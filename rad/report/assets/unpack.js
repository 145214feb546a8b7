// Reads what packing.py wrote. An array becomes its shape and its flat values.

async function unpack(text) {
  const deflated = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const end = bytes.indexOf(10), planes = bytes.subarray(end + 1), count = planes.length / 4;
  const product = (sizes) => sizes.reduce((a, b) => a * b, 1), loading = [];
  let next = 0;

  function array({ shape, unit, axis }) {
    const values = Float64Array.from({ length: product(shape) }, () => {
      const [a, b, c, d] = [0, 1, 2, 3].map((plane) => planes[plane * count + next]);
      next++;
      return (a | (b << 8) | (c << 16) | (d << 24)) - 128;
    });
    const run = product(shape.slice(axis)), stride = run / shape.at(axis);
    for (let pass = 0; axis && pass < 2; pass++) {
      for (let i = 0; i < values.length; i++) if (i % run >= stride) values[i] += values[i - stride];
    }
    return Object.assign(values.map((value) => value * unit), { shape });
  }

  function pictures({ image, height }) {
    const element = Object.assign(new Image(), { src: image });
    loading.push(element.decode());
    return { element, height };
  }

  const revive = (_, value) => (value?.shape ? array(value) : value?.image ? pictures(value) : value);
  const record = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)), revive);
  await Promise.all(loading);
  return record;
}
