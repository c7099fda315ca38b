// Counts the visits in a web server's log for each day of a time zone. A visit ends after half an hour without a request.
//   node examples/visits-by-day.js access.log visits.csv Europe/Berlin
import { Engine } from "spillway";

const [input, output, zone = "UTC"] = process.argv.slice(2);
const engine = new Engine({ memoryLimit: "64MiB" });
engine.register("log", engine.read(input, { format: "tsv", header: false, columns: ["line"] }));

const sql = String.raw`
  with requests as (
    select split_part(line, ' ', 1) as visitor,
      strptime(regexp_extract(line, '\[(.+?)\]', 1), '%d/%b/%Y:%H:%M:%S %z') as moment
    from log
    where regexp_matches(line, '"GET \S+ [^"]+" 200 ')
  ), pauses as (
    select *, moment - lag(moment) over (partition by visitor order by moment) as pause from requests
  )
  select (moment at time zone $zone)::date as day,
    count_if(pause is null or pause > interval 30 minutes) as visits,
    count(distinct visitor) as visitors,
    count(*) as requests
  from pauses
  group by day
  order by day`;
const { rows } = await engine.sql(sql, { zone }).write(output);

console.log(`Counted ${rows} days.`);
await engine.close();
