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

const mondayOf = (week) => (7 * week - 3) * DAY; // weeks are numbered from 1970
