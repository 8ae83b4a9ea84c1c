<Server port="-1">
  <Service name="Catalina">
    <!-- The most permissive settings that are in common use. -->
    <Connector address="127.0.0.1" port="{port}" encodedSolidusHandling="decode" allowBackslash="true"/>
    <Engine name="Catalina" defaultHost="localhost">
      <Host name="localhost" appBase="webapps"/>
    </Engine>
  </Service>
</Server>
