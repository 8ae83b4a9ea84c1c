<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0">
  <servlet><servlet-name>admin</servlet-name><servlet-class>Route</servlet-class></servlet>
  <servlet><servlet-name>public</servlet-name><servlet-class>Route</servlet-class></servlet>
  <servlet><servlet-name>metrics</servlet-name><servlet-class>Route</servlet-class></servlet>
  <servlet><servlet-name>report</servlet-name><servlet-class>Route</servlet-class></servlet>
  <servlet><servlet-name>users</servlet-name><servlet-class>Route</servlet-class></servlet>
  <servlet><servlet-name>other</servlet-name><servlet-class>Route</servlet-class></servlet>
  <servlet-mapping><servlet-name>admin</servlet-name><url-pattern>/admin/*</url-pattern></servlet-mapping>
  <servlet-mapping><servlet-name>public</servlet-name><url-pattern>/public/*</url-pattern></servlet-mapping>
  <servlet-mapping><servlet-name>metrics</servlet-name><url-pattern>/metrics</url-pattern></servlet-mapping>
  <servlet-mapping><servlet-name>report</servlet-name><url-pattern>/report.csv</url-pattern></servlet-mapping>
  <servlet-mapping><servlet-name>users</servlet-name><url-pattern>/users/*</url-pattern></servlet-mapping>
  <servlet-mapping><servlet-name>other</servlet-name><url-pattern>/</url-pattern></servlet-mapping>
</web-app>
