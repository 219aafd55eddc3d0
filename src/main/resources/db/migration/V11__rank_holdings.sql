-- The ranks that do not hold the live placement, by cause. They are nobody's source.
alter table expert_job add column holdings varchar not null
    default '{"switching":[],"failed":[],"loading":[],"restarted":[]}';

update expert_job set holdings = '{"switching":['
    || coalesce((select string_agg(cast(rank_index as varchar), ',') from rearrangement_ack
                 where rearrangement = expert_job.live_change and phase = 'STAGED'), '')
    || '],"failed":['
    || coalesce((select string_agg(cast(rank_index as varchar), ',') from rearrangement_ack
                 where rearrangement = expert_job.live_change and phase = 'FAILED'), '')
    || '],"loading":['
    || coalesce((select string_agg(cast(rank_index as varchar), ',') from rearrangement_ack
                 where rearrangement = expert_job.live_change and phase = 'RESTARTED'), '')
    || '],"restarted":[]}';

-- A bit for each rank that was behind when the present attempt to stage began.
-- Null for a rearrangement from before this column, for which the job's holdings stand in.
alter table rearrangement add column behind bytea;
alter table rearrangement add column attempt int not null default 1;
alter table rearrangement_ack add column attempt int;
