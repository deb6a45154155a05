{# Each strategy is one statement, and so one commit. #}

{% macro lochan_select_new_rows(arguments) -%}
  select {{ arguments.dest_columns | map(attribute='quoted') | join(', ') }} from {{ arguments.temp_relation }}
{%- endmacro %}

{% macro lochan_as_list(value) %}
  {{ return([value] if value is string else value or []) }}
{% endmacro %}

{% macro lochan__get_incremental_default_sql(arguments) %}
  {{ return(lochan__get_incremental_merge_sql(arguments)) }}
{% endmacro %}

{% macro lochan__get_incremental_append_sql(arguments) %}
  insert into {{ arguments.target_relation }} by name
  {{ lochan_select_new_rows(arguments) }}
{% endmacro %}

{% macro lochan__get_incremental_insert_overwrite_sql(arguments) %}
  insert overwrite {{ arguments.target_relation }} by name
  {{ lochan_select_new_rows(arguments) }}
{% endmacro %}

{% macro lochan__get_incremental_microbatch_sql(arguments) %}
  insert into {{ arguments.target_relation }} by name
  replace where {{ config.get('event_time') }} >= '{{ model.batch.event_time_start }}'
    and {{ config.get('event_time') }} < '{{ model.batch.event_time_end }}'
  {{ lochan_select_new_rows(arguments) }}
{% endmacro %}

{% macro lochan__get_incremental_merge_sql(arguments) %}
  {% if not arguments.unique_key %}
    {{ return(lochan__get_incremental_append_sql(arguments)) }}
  {% endif %}
  {% set names = arguments.dest_columns | map(attribute='quoted') | list %}
  {% set updated = get_merge_update_columns(
    config.get('merge_update_columns'), config.get('merge_exclude_columns'), arguments.dest_columns) %}
  merge into {{ arguments.target_relation }} as DBT_INTERNAL_DEST
  using {{ arguments.temp_relation }} as DBT_INTERNAL_SOURCE
  on {% for key in lochan_as_list(arguments.unique_key) -%}
    {{ ' and ' if not loop.first }}{{ equals('DBT_INTERNAL_DEST.' ~ key, 'DBT_INTERNAL_SOURCE.' ~ key) | trim }}
  {%- endfor %}
  {% for predicate in lochan_as_list(arguments.incremental_predicates) %} and ({{ predicate }}){% endfor %}
  {% if updated %}
  when matched then update set
    {% for name in updated %}{{ name }} = DBT_INTERNAL_SOURCE.{{ name }}{{ ', ' if not loop.last }}{% endfor %}
  {% endif %}
  when not matched then insert ({{ names | join(', ') }})
    values ({% for name in names %}DBT_INTERNAL_SOURCE.{{ name }}{{ ', ' if not loop.last }}{% endfor %})
{% endmacro %}

{# A DELETE and then an INSERT would lose rows if the second failed. So one MERGE does both. Its source has each key
   once, to delete by, and each new row, which matches nothing. The source's columns are numbered, so that a bare name
   in a predicate means the table's column. #}
{% macro lochan__get_incremental_delete_insert_sql(arguments) %}
  {% set keys = lochan_as_list(arguments.unique_key) %}
  {% if not keys %}
    {{ return(lochan__get_incremental_append_sql(arguments)) }}
  {% endif %}
  {% set names = arguments.dest_columns | map(attribute='quoted') | list %}
  merge into {{ arguments.target_relation }} as DBT_INTERNAL_DEST
  using (
    select distinct true as dbt_deletes{% for key in keys %}, {{ key }} as dbt_key_{{ loop.index }}{% endfor %}
    from {{ arguments.temp_relation }}
    union all by name
    select false as dbt_deletes{% for name in names %}, {{ name }} as dbt_value_{{ loop.index }}{% endfor %}
    from {{ arguments.temp_relation }}
  ) as DBT_INTERNAL_SOURCE
  on DBT_INTERNAL_SOURCE.dbt_deletes
  {%- for key in keys %} and DBT_INTERNAL_DEST.{{ key }} = DBT_INTERNAL_SOURCE.dbt_key_{{ loop.index }}{% endfor %}
  {% for predicate in lochan_as_list(arguments.incremental_predicates) %} and ({{ predicate }}){% endfor %}
  when matched then delete
  when not matched and not DBT_INTERNAL_SOURCE.dbt_deletes then insert ({{ names | join(', ') }})
    values ({% for name in names %}DBT_INTERNAL_SOURCE.dbt_value_{{ loop.index }}{{ ', ' if not loop.last }}{% endfor %})
{% endmacro %}
