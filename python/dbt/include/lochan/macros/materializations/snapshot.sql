{# dbt's own, over rows that fail the snapshot if its table would round or cut one of their values. #}
{% macro lochan__snapshot_staging_table(strategy, source_sql, target_relation) %}
  {% set names = config.get('snapshot_table_column_names') or get_snapshot_table_column_names() %}
  {% set rows = adapter.lossless_query(source_sql, target_relation, config) %}
  {% set checked = {} %}
  {% do checked.update(strategy) %}
  {% do checked.update({'updated_at': adapter.lossless_snapshot_time(
    strategy.updated_at, rows, target_relation, [names.dbt_updated_at, names.dbt_valid_from, names.dbt_valid_to])}) %}
  {{ return(dbt.default__snapshot_staging_table(checked, rows, target_relation)) }}
{% endmacro %}
