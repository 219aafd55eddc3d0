alter table job add column labels varchar not null default '{}';
alter table job add column expire_after_seconds bigint;

-- Who caused an event. Null for those from before this column.
alter table job_event add column actor varchar(200);

-- A job's events go with it. The one that records its deletion has no job, and bears its name here.
alter table job_event alter column job drop not null;
alter table job_event add column deleted_job varchar(128);
