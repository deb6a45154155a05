{% materialization incremental, adapter='lochan' %}
  {% set relation = this.incorporate(type='table') %}
  {% set existing = load_cached_relation(relation) %}
  {% set unique_key = config.get('unique_key') %}
  {% set predicates = config.get('incremental_predicates') or config.get('predicates') %}
  {% set strategy = config.get('incremental_strategy') or ('merge' if unique_key else 'append') %}
  {% set strategy_sql = adapter.get_incremental_strategy_macro(context, strategy) %}
  {# dbt calls no adapter hook for a microbatch. #}
  {% do adapter.check_config(config) %}
  {% do lochan_check_strategy(strategy, unique_key, predicates) %}
  {% do lochan_start(sql) %}

  {% if existing is none or existing.is_view or should_full_refresh() %}
    {% do lochan_build(relation, sql) %}
    {{ return(lochan_finish(relation)) }}
  {% endif %}

  {% do adapter.apply_table_config(relation, config) %}
  {% set new_rows = make_temp_relation(relation) %}
  {% do run_query('create or replace temporary view ' ~ new_rows ~ ' as\n' ~ sql) %}
  {% set change = adapter.plan_schema_change(config.get('on_schema_change') or 'ignore', new_rows, relation) %}
  {% do adapter.add_columns(relation, change.added) %}
  {% for name, type in change.widened.items() %}
    {% do alter_column_type(relation, name, type) %}
  {% endfor %}
  {% set written = change.written | map('lower') | list %}
  {% set columns = [] %}
  {% for column in adapter.get_columns_in_relation(relation) if column.name | lower in written %}
    {% do columns.append(column) %}
  {% endfor %}

  {% set checked_rows = make_temp_relation(relation, '__dbt_checked') %}
  {% do run_query('create or replace temporary view ' ~ checked_rows ~ ' as\n'
                  ~ adapter.lossless_query('select * from ' ~ new_rows, relation, config)) %}

  {# This one statement makes the run's rows visible. #}
  {% set write_rows = strategy_sql({
    'target_relation': relation, 'temp_relation': checked_rows, 'unique_key': unique_key,
    'dest_columns': columns, 'incremental_predicates': predicates}) %}
  {% if strategy == 'insert_overwrite' %}
    {% call adapter.with_dynamic_overwrite() %}
      {% call statement('main') %}{{ write_rows }}{% endcall %}
    {% endcall %}
  {% else %}
    {% call statement('main') %}{{ write_rows }}{% endcall %}
  {% endif %}

  {% do adapter.drop_relation(checked_rows) %}
  {% do adapter.drop_relation(new_rows) %}
  {% do lochan_drop_columns(relation, change.dropped) %}
  {{ return(lochan_finish(relation)) }}
{% endmaterialization %}

{% macro lochan_check_strategy(strategy, unique_key, predicates) %}
  {% set unused = {} %}
  {% if strategy in ('append', 'insert_overwrite') %}
    {% do unused.update({'unique_key': unique_key}) %}
  {% endif %}
  {% if strategy in ('append', 'insert_overwrite', 'microbatch') %}
    {% do unused.update({'incremental_predicates': predicates}) %}
  {% endif %}
  {% if strategy in ('append', 'insert_overwrite', 'microbatch', 'delete+insert') %}
    {% for name in ('merge_update_columns', 'merge_exclude_columns') %}
      {% do unused.update({name: config.get(name)}) %}
    {% endfor %}
  {% endif %}
  {% for name, value in unused.items() if value %}
    {% do exceptions.raise_compiler_error(
      'The incremental strategy ' ~ strategy ~ ' does not use `' ~ name ~ '`. Remove it, or choose merge.') %}
  {% endfor %}
{% endmacro %}
