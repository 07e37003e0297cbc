// Times are seconds since 1970. A "wall" time is one shifted so that its UTC fields read as the reader's clock.

const HOUR = 3600, DAY = 24 * HOUR, WEEK = 7 * DAY;
const clock = { zone: "UTC", format: null };

function setZone(zone) {
  const fields = { year: "numeric", month: "numeric", day: "numeric", hour: "numeric", minute: "numeric", second: "numeric" };
  clock.zone = zone;
  clock.format = new Intl.DateTimeFormat("en-US", { timeZone: zone, hourCycle: "h23", ...fields });
}

function wall(time) {
  const at = Object.fromEntries(clock.format.formatToParts(time * 1000).map((part) => [part.type, Number(part.value)]));
  return Date.UTC(at.year, at.month - 1, at.day, at.hour, at.minute, at.second) / 1000;
}

function fromWall(local) {
  const guess = 2 * local - wall(local);
  return local - (wall(guess) - guess);
}

const iso = (time) => new Date(time * 1000).toISOString();
const utcDate = (time) => iso(time).slice(0, 10); // weeks and days of the tables are UTC's, in every zone
const localDate = (time) => utcDate(wall(time));
const moment = (time) => iso(wall(time)).slice(0, 16).replace("T", " ");

function duration(seconds) {
  const units = [[2 * DAY, DAY, "day"], [HOUR, HOUR, "hour"], [60, 60, "minute"], [0, 1, "second"]];
  const [, size, unit] = units.find(([least]) => seconds >= least);
  return counted(Math.round(seconds / size), unit);
}

// [time, label] at round hours, days, months or years of the reader's zone, or of UTC.
function timeTicks(first, last, most, inUtc) {
  const [from, to] = inUtc ? [first, last] : [wall(first), wall(last)];
  const name = (time, fields) => new Date(time * 1000).toLocaleDateString("en", { timeZone: "UTC", ...fields });
  const steps = [...(inUtc ? [] : [HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR]), DAY, 2 * DAY, 4 * DAY, WEEK, 2 * WEEK];
  const step = steps.find((size) => (to - from) / size <= most);
  const ticks = [];
  if (step) {
    const monday = 4 * DAY;
    for (let at = Math.ceil((from - monday) / step) * step + monday; at <= to; at += step) {
      ticks.push([at, at % DAY ? iso(at).slice(11, 16) : name(at, { month: "short", day: "numeric" })]);
    }
  } else {
    const months = [1, 2, 3, 6, 12, 24, 60, 120].find((size) => (to - from) / (size * 30.4 * DAY) <= most) ?? 1200;
    for (let month = 0, at = 0; at <= to; month += months) {
      at = Date.UTC(new Date(from * 1000).getUTCFullYear(), month) / 1000;
      if (at >= from && at <= to) ticks.push([at, name(at, month % 12 ? { month: "short" } : { year: "numeric" })]);
    }
  }
  return ticks.map(([at, label]) => [inUtc ? at : fromWall(at), label]);
}
