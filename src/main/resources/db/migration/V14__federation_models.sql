alter table federation add column model varchar;
alter table federation add column model_round int default 0 not null;
alter table federation add column awaited_round int;
alter table federation add column gathering boolean default false not null;
alter table federation add column training int default 0 not null;
update federation f set training = (select coalesce(sum(r.training), 0) from federation_round r where r.job = f.job);

-- Only differences of completed_before are used, and only in asynchronous jobs, so older rounds need no value.
alter table federation_round add column completed_before int default 0 not null;
alter table federation_round add column model varchar;

alter table federation_assignment add column model varchar;
alter table federation_assignment add column counted_in int;
alter table federation_assignment add column staleness int;
update federation_assignment set counted_in = round, staleness = 0 where state = 'COUNTED';
create index federation_assignment_counted on federation_assignment (job, counted_in);

-- A size that is not declared is null from here on, so that 0 can mean no data.
alter table federation_client alter column samples drop not null;
update federation_client set samples = null where samples = 0;

-- Why the round state_round passed the client over, kept once the client has changed since.
alter table federation_client add column passed_over varchar;
update federation_client set passed_over = 'it came only after the round had opened, and no place was left'
    where state = 'IDLE' and admitted = true;
