<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11">
  <page><title>AC/DC</title><revision><text>A band.</text></revision></page>
  <page><title>Steins;Gate</title><revision><text>A game.</text></revision></page>
  <page><title>.htaccess</title><revision><text>A file.</text></revision></page>
  <page><title>Index.php</title><revision><text>A script.</text></revision></page>
  <page><title>Maintenance</title><revision><text>A chore.</text></revision></page>
</mediawiki>
