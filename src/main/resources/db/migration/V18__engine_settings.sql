update expert_job set settings = regexp_replace(settings, '"hopCost":[^,]*,', '');

-- Jobs of engines stored the defaults for ranks, and ignored them. Now that they apply, they would slow the replicas down.
update expert_job set settings = replace(replace(settings,
    '"coolDown":"PT5M"', '"coolDown":"PT0S"'),
    '"minGain":0.02,', '"minGain":0.005,')
where settings like '%"delivery":"ENGINE"%';

update expert_job set settings = regexp_replace(settings, '"minTokens":[0-9]+', '"minTokens":0')
where settings like '%"delivery":"ENGINE"%' and settings ~ '"experts":([0-9]+),.*"minTokens":\1(000),';
