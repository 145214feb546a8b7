// Paints the layers of drawing.py, the pictures of views.py, and the two strip charts.

function cleared(canvas, aspect) {
  const width = canvas.clientWidth, height = width / aspect;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.lineCap = context.lineJoin = "round";
  return [context, width, height];
}

function paintLines(context, { points, width, palette, shade, span, dashed }, step) {
  const [count, length] = points.shape;
  context.lineWidth = width;
  context.setLineDash(dashed ? [0.6, 0.6] : []);
  for (let i = 0; i < count; i++) {
    if (step < span[2 * i] || step >= span[2 * i + 1]) continue;
    context.beginPath();
    for (let k = i * length; k < (i + 1) * length; k++) context.lineTo(points[2 * k], points[2 * k + 1]);
    context.strokeStyle = palette[shade[i]];
    context.stroke();
  }
}

function paintBoxes(context, { centres, headings, size, palette, shade, shown, dashed }, step) {
  const [count, steps] = headings.shape;
  context.lineWidth = dashed ? 0.16 : 0.1;
  context.setLineDash(dashed ? [0.45, 0.35] : []);
  for (let i = 0; i < count; i++) {
    const at = i * steps + step, length = size[2 * i], width = size[2 * i + 1];
    if (!shown[at]) continue;
    context.save();
    context.translate(centres[2 * at], centres[2 * at + 1]);
    context.rotate(headings[at]);
    context.beginPath();
    context.roundRect(-length / 2, -width / 2, length, width, [0.15, 0.45, 0.45, 0.15]);
    context.fillStyle = dashed ? "transparent" : palette[shade[i]];
    context.strokeStyle = dashed ? palette[shade[i]] : "white";
    context.fill();
    context.stroke();
    context.restore();
  }
}

function paintScene(canvas, drawing, take, step) {
  const [context, width, height] = cleared(canvas, look.view[0] / look.view[1]);
  context.fillStyle = look.ground;
  context.fillRect(0, 0, width, height);
  context.translate(width / 2, height / 2);
  context.scale(width / look.view[0], -width / look.view[0]);
  context.rotate(-drawing.angle[step]);
  context.translate(-take.camera[2 * step], -take.camera[2 * step + 1]);
  for (const layer of [...drawing.layers, ...take.layers].sort((a, b) => a.level - b.level)) {
    (layer.points ? paintLines : paintBoxes)(context, layer, step);
  }
}

function paintMap(canvas, { element, height: rows }, index, corners = []) {
  const [context, width, height] = cleared(canvas, element.width / rows);
  canvas.parentElement.style.flexGrow = element.width / rows;
  context.drawImage(element, 0, index * rows, element.width, rows, 0, 0, width, height);
  context.beginPath();
  for (let k = 0; k < corners.length; k += 2) context.lineTo(corners[k] * width, corners[k + 1] * height);
  context.closePath();
  context.strokeStyle = "#4dabf7";
  context.stroke();
}

function paintChart(canvas, curves, top, steps, step) {
  const [context, width, height] = cleared(canvas, canvas.clientWidth / 96);
  const x = (k) => 26 + (k / steps) * (width - 40), y = (value) => 6 + (1 - value / top) * (height - 24);
  const line = (points, colour, thickness, dash = []) => {
    context.beginPath();
    for (const [k, value] of points) context.lineTo(x(k), y(value));
    Object.assign(context, { strokeStyle: colour, lineWidth: thickness });
    context.setLineDash(dash);
    context.stroke();
  };
  Object.assign(context, { font: "11px sans-serif", fillStyle: "#59626e", textAlign: "center" });
  for (const value of [0, top / 2, top]) {
    line([[0, value], [steps, value]], "#e3e6ea", 1);
    context.fillText(value, 11, y(value) + 4);
  }
  for (let k = 0; k <= steps; k += 20) context.fillText(`${k / 10} s`, x(k), height - 3);
  for (const { values, colour, dashed } of curves) line(values.entries(), colour, dashed ? 1 : 2, dashed ? [4, 4] : []);
  for (const { values, failedAt } of curves) {
    if (failedAt) line([[failedAt, values[failedAt]], [failedAt + 0.01, values[failedAt]]], look.failure, 8);
  }
  line([[step, 0], [step, top]], look.log, 1);
}
