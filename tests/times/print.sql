\set exact '''instant 1803936615250000'', to_timestamp(1803936615.25)'
\set delays 'select ''delay '' || (extract(epoch from d) * 1e6)::bigint, d from unnest(''{1 day,3 days 02:03:04.5,14 days}''::interval[]) d'

set timezone = 'UTC';
select :exact;
select 'local 1803936615250000', to_timestamp(1803936615.25)::timestamp;
select '*needs a time of day*', to_timestamp(1803936615.25)::date;
set datestyle = 'Postgres';
select :exact;
set timezone = 'Asia/Kolkata';
select '*is an abbreviation*', to_timestamp(1803936615.25);
set datestyle = 'SQL';
select '*order of day, month and year*', to_timestamp(1803936615.25);
set datestyle = 'ISO';
select :exact;
select 'instant 1803936615250000', to_json(to_timestamp(1803936615.25)) #>> '{}';
select 'instant -2840140800000000', to_timestamp(-2840140800);
set timezone = 'America/New_York';
select :exact;

:delays;
select '*could be a delay or a time of day; write 30m *', interval '30 minutes';
select '*write that delay as 1d12h', interval '36 hours';
select '*months or years*', interval '1 year 2 months 3 days';
select '*negative*', interval '1 day -2 hours';
set intervalstyle = 'iso_8601';
:delays;
select '*months or years*', interval '1 month';
set intervalstyle = 'postgres_verbose';
:delays;
select '*negative*', interval '-5 minutes';
