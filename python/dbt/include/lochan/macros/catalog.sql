{% macro lochan__get_catalog(information_schema, schemas) %}
  {% set names -%}
    {% for schema in schemas %}'{{ escape_single_quotes(schema | lower) }}'{{ ', ' if not loop.last }}{% endfor %}
  {%- endset %}
  {% call statement('catalog', fetch_result=true) %}
    select
      'lochan' as table_database,
      table_schema,
      table_name,
      tables.table_type,
      tables.comment as table_comment,
      columns.column_name,
      columns.ordinal_position as column_index,
      columns.data_type as column_type,
      columns.comment as column_comment,
      cast(null as varchar) as table_owner
    from (select * from information_schema.tables where table_schema in ({{ names }})) as tables
    join (select * from information_schema.columns where table_schema in ({{ names }})) as columns
      using (table_schema, table_name)
    order by table_schema, table_name, column_index
  {% endcall %}
  {{ return(load_result('catalog').table) }}
{% endmacro %}
